import type { Variable } from '../../tfjs/types.js';
import type { Entry } from '../ledger/entries.js';
import type { Ledger } from '../ledger/ledger.js';
import { changedTag, newTag, type Tag } from '../ledger/tags.js';
import type { ActivityState } from './state.js';

export type Label = Partial<Omit<Tag, 'earlier'>>;

/** Says what each tensor is for, as that comes to be known. */
export class Labels {
  /** Counts the variables made, so that an optimizer is searched for new slots only when it may have some. */
  variablesMade = 0;
  readonly #ledger: Ledger;
  readonly #state: ActivityState;
  /** By the tag of the weight. */
  readonly #gradientTags = new WeakMap<Tag, Tag>();
  /** By the tag of the activation before it was saved. */
  readonly #savedTags = new WeakMap<Tag, Tag>();

  constructor(ledger: Ledger, state: ActivityState) {
    this.#ledger = ledger;
    this.#state = state;
  }

  forVariable({ name, trainable }: Variable): Tag {
    this.variablesMade++;
    const readable = /^\d+$/.test(name) ? `variable_${name}` : name;
    if (this.#state.phase === 'update') return newTag('optimizer', 'slot', null, readable);
    return newTag('parameter', trainable ? 'trainable' : 'frozen', this.#state.place.layer, readable);
  }

  /** Changes what is known of one tensor. A variable's own tag is changed in place, for its past values' sake. */
  set(entry: Entry, label: Label): void {
    const { tag } = entry;
    if ((Object.keys(label) as (keyof Label)[]).every((field) => label[field] === tag[field])) return;
    this.#ledger.retag(entry, entry.isOfVariable ? Object.assign(tag, label) : changedTag(tag, label));
  }

  noteGradient(entry: Entry, weight: Tag): void {
    if (entry.isOfVariable) return;
    let tag = this.#gradientTags.get(weight);
    if (tag?.layer !== weight.layer) {
      tag = newTag('gradient', 'weight', weight.layer, `${weight.name}.grad`);
      tag.forwardLine = entry.tag.forwardLine;
      this.#gradientTags.set(weight, tag);
    }
    if (entry.tag !== tag) this.#ledger.retag(entry, tag);
  }

  hasGradient(entry: Entry): boolean {
    return this.#gradientTags.has(entry.tag);
  }

  /** The tape saves a clone. It takes the name of the activation that it holds, whose layer is the one to charge. */
  noteSaved(clone: Entry): void {
    const original = clone.buffer.owner;
    if (original?.tag.category !== 'activation') {
      this.#ledger.retag(clone, this.#state.place.tags.saved);
      return;
    }
    if (original.tag.role !== 'saved') {
      const saved = this.#savedTags.get(original.tag) ?? changedTag(original.tag, { role: 'saved' });
      this.#savedTags.set(original.tag, saved);
      this.#ledger.retag(original, saved);
    }
    clone.op = original.op;
    if (clone !== original) this.#ledger.retag(clone, original.tag);
  }

  noteKept(entry: Entry): void {
    const { tags } = this.#state.place;
    if (entry.tag === tags.outside) this.#ledger.retag(entry, tags.kept);
  }

  noteInput(entry: Entry): void {
    const { tags } = this.#state.nowhere;
    if (entry.tag === tags.outside) this.#ledger.retag(entry, tags.input);
  }

  /** What a step made in passing, and left alive, is no longer that step's activation or temporary. */
  noteOutlived(entry: Entry): void {
    const { role, layer, name } = entry.tag;
    if (entry.partOf || (role !== 'temporary' && role !== 'saved')) return;
    this.#ledger.retagFromNow(entry, newTag('anonymous', 'kept', layer, name));
  }
}
