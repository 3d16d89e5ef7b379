import morphdom from 'morphdom';

export type Child = Node | string;

/** Strings become text nodes, so no name is ever read as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** A field that the browser does not refill on Back, which would put an old choice above a page that starts afresh. */
export function field<Tag extends 'input' | 'select'>(
  tag: Tag,
  attributes: Record<string, string> = {},
): HTMLElementTagNameMap[Tag] {
  return element(tag, { autocomplete: 'off', ...attributes });
}

export function button(text: string, onPress: () => void, attributes: Record<string, string> = {}): HTMLButtonElement {
  const made = element('button', { type: 'button', ...attributes }, text);
  made.addEventListener('click', onPress);
  return made;
}

export function swatch(kind: string): HTMLElement {
  return element('i', { class: `swatch ${kind}` });
}

/** A chart's key to one series, above the figure that it has at the point in view. */
export function legendKey(kind: string, title: string, value: HTMLElement, checkbox?: HTMLElement): HTMLElement {
  return element(checkbox ? 'label' : 'div', {}, element('span', {}, swatch(kind), title, checkbox ?? ''), value);
}

/** Buttons of which one is pressed. */
export function switcher<Value extends string>(
  label: string,
  titles: Record<Value, string>,
  initial: Value,
  onChange: (value: Value) => void,
): HTMLElement {
  const group = element('div', { class: 'switcher', role: 'group', 'aria-label': label });
  for (const [value, title] of Object.entries<string>(titles)) {
    const choice = button(title, () => {
      for (const other of group.children) other.ariaPressed = String(other === choice);
      onChange(value as Value);
    });
    choice.ariaPressed = String(value === initial);
    group.append(choice);
  }
  return group;
}

export function titleBar(title: HTMLElement, ...controls: Child[]): HTMLElement {
  return element('div', { class: 'title-bar' }, title, ...controls);
}

/** Fills and shows one of the page's empty sections. */
export function fillSection(id: string, ...children: Child[]): void {
  const section = document.getElementById(id);
  section?.replaceChildren(...children);
  section?.removeAttribute('hidden');
}

/** Changes only what differs, so that selected text, focus and an open list outlast a live page's updates. */
export function patchChildren(parent: HTMLElement, children: Iterable<Child>): void {
  const wanted = parent.cloneNode() as HTMLElement;
  wanted.append(...children);
  morphdom(parent, wanted, { childrenOnly: true });
}
