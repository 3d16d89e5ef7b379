import type { Category, Role } from '../../core/categories.js';
import type { Phase } from '../../core/records.js';
import type { Site } from '../../core/source-lines.js';

/** What a tensor is for. Like temporaries share one tag; a variable has its own, which outlasts each `assign`. */
export interface Tag {
  /** Null for a tensor that goes by its layer and op. */
  name: string | null;
  category: Category;
  role: Role;
  layer: string | null;
  /** The line that a pass's tensor belongs to, where the pass runs in TF.js's code. */
  forwardLine: Site | null;
  /** For a temporary that outlived its step: the ledger's clock at that moment, and its tag until then. */
  earlier: { until: number; tag: Tag } | null;
}

export function newTag(category: Category, role: Role, layer: string | null, name: string | null = null): Tag {
  return { name, category, role, layer, forwardLine: null, earlier: null };
}

/** Not by spreading, which would give V8 another shape of tag to tell apart at every birth and death. */
export function changedTag(tag: Tag, changes: Partial<Tag>): Tag {
  return Object.assign(newTag(tag.category, tag.role, tag.layer, tag.name), { forwardLine: tag.forwardLine }, changes);
}

export function tagAt(tag: Tag, clock: number): Tag {
  return tag.earlier && clock < tag.earlier.until ? tag.earlier.tag : tag;
}

/** Of the tensors that share a buffer, the one with the highest rank is charged for it. */
export function rankOf(tag: Tag): number {
  if (tag.name === null) return 0;
  if (tag.category === 'parameter') return 4;
  if (tag.category === 'optimizer') return 3;
  return tag.role === 'weight' ? 2 : 1;
}

export function nameOf(tag: Tag, op: string): string {
  if (tag.name !== null) return tag.name;
  const name = tag.layer === null ? op : `${tag.layer}/${op}`;
  if (tag.category === 'gradient') return `${name}.backward`;
  return tag.category === 'optimizer' ? `${name}.update` : name;
}

/** The shared tags of the tensors that are born in one layer, or outside every layer. */
export interface LayerTags extends Record<Phase, Tag> {
  saved: Tag;
  input: Tag;
  kept: Tag;
}

export function layerTags(layer: string | null, forwardLine: Site | null): LayerTags {
  const ofPass = (category: Category, role: Role): Tag => changedTag(newTag(category, role, layer), { forwardLine });
  return {
    outside: newTag('anonymous', 'other', layer),
    forward: ofPass('activation', 'temporary'),
    backward: ofPass('gradient', 'temporary'),
    update: newTag('optimizer', 'temporary', layer),
    saved: ofPass('activation', 'saved'),
    input: newTag('anonymous', 'input', layer),
    kept: newTag('anonymous', 'kept', layer),
  };
}

/** Spelled out, since a computed key costs several times as much, and this runs for every tensor. */
export function tagIn(tags: LayerTags, phase: Phase): Tag {
  if (phase === 'forward') return tags.forward;
  if (phase === 'backward') return tags.backward;
  return phase === 'update' ? tags.update : tags.outside;
}
