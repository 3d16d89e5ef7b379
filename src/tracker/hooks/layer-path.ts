/** What TF.js calls a model that was given no name. */
const UNNAMED_MODEL = /^(?:model|sequential_)\d+$/;

/**
 * A layer's name after those of the models that it is nested in. Some programs spell that path in the name itself, as in
 * a layer `gpt/h/0/ln_1` of a model `gpt/h/0`, and then it is said once.
 */
export function layerPath(parent: string | null, name: string): string {
  if (parent === null) return name;
  for (let cut = name.lastIndexOf('/'); cut > 0; cut = name.lastIndexOf('/', cut - 1)) {
    const at = `/${parent}/`.lastIndexOf(`/${name.slice(0, cut)}/`);
    if (at < 0) continue;
    const between = parent.slice(at + cut).split('/');
    const named = between.filter((model) => !UNNAMED_MODEL.test(model)).join('/');
    return parent.slice(0, at + cut) + named + name.slice(cut);
  }
  return `${parent}/${name}`;
}
