import type { Tensor, Variable } from '../../tfjs/types.js';
import type { Entry } from '../ledger/entries.js';
import { changedTag, type LayerTags, layerTags, newTag, type Tag } from '../ledger/tags.js';
import type { Kind } from '../repeats/feed.js';
import type { Tracker } from '../tracker.js';

/** A layer or graph node, as the place where tensors are born. */
export interface Place {
  layer: string | null;
  tags: LayerTags;
}

export function newPlace(layer: string | null): Place {
  return { layer, tags: layerTags(layer) };
}

/** Says what each tensor is for, as that comes to be known. */
export class Labels {
  readonly nowhere = newPlace(null);
  /** The layer that is running, or whose gradient is. */
  place = this.nowhere;
  /** Counts the variables made, so that an optimizer is searched for new slots only when it may have some. */
  variablesMade = 0;
  readonly #tracker: Tracker;
  readonly #gradientFound: Kind<[Entry, Tag]>;
  /** By the tag of the weight. */
  readonly #gradientTags = new WeakMap<Tag, Tag>();
  /** By the tag of the activation before it was saved. */
  readonly #savedTags = new WeakMap<Tag, Tag>();

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
    this.#gradientFound = tracker.feed.define((entry: Entry, weight: Tag) => this.#nameGradient(entry, weight));
  }

  forVariable({ name, trainable }: Variable): Tag {
    this.variablesMade++;
    const readable = /^\d+$/.test(name) ? `variable_${name}` : name;
    if (this.#tracker.steps.phase === 'update') return newTag('optimizer', 'slot', null, readable);
    return newTag('parameter', trainable ? 'trainable' : 'frozen', this.place.layer, readable);
  }

  /** Changes what is known of one tensor. A variable's own tag is changed in place, for its past values' sake. */
  set(tensor: Tensor, fields: Partial<Omit<Tag, 'earlier'>>): void {
    const entry = this.#tracker.births.entryOf(tensor);
    if (!entry) return;
    const { tag } = entry;
    if ((Object.keys(fields) as (keyof typeof fields)[]).every((field) => fields[field] === tag[field])) return;
    const isOwn = this.#tracker.births.isOfVariable(entry);
    this.#tracker.ledger.retag(entry, isOwn ? Object.assign(tag, fields) : changedTag(tag, fields));
  }

  noteGradient(gradient: Tensor, of: Tensor): void {
    const { births, cursor, feed, repeats } = this.#tracker;
    if (cursor.passesTensor(this.#gradientFound, gradient.id)) return;
    const weight = (repeats.follower ? births.find(of.id) : births.entryOf(of))?.tag;
    if (weight && weight.name !== null) feed.about(this.#gradientFound, gradient, weight);
  }

  #nameGradient(entry: Entry, weight: Tag): void {
    const { births, ledger } = this.#tracker;
    if (births.isOfVariable(entry)) return;
    let tag = this.#gradientTags.get(weight);
    if (tag?.layer !== weight.layer) {
      tag = newTag('gradient', 'weight', weight.layer, `${weight.name}.grad`);
      this.#gradientTags.set(weight, tag);
    }
    if (entry.tag !== tag) ledger.retag(entry, tag);
  }

  hasGradient(entry: Entry): boolean {
    return this.#gradientTags.has(entry.tag);
  }

  /** The tape saves a clone. It takes the name of the activation that it holds, whose layer is the one to charge. */
  noteSaved(clone: Entry): void {
    const { ledger } = this.#tracker;
    const source = clone.buffer.owner;
    if (source?.tag.category !== 'activation') {
      ledger.retag(clone, this.place.tags.saved);
      return;
    }
    if (source.tag.role !== 'saved') {
      const saved = this.#savedTags.get(source.tag) ?? changedTag(source.tag, { role: 'saved' });
      this.#savedTags.set(source.tag, saved);
      ledger.retag(source, saved);
    }
    clone.op = source.op;
    if (clone !== source) ledger.retag(clone, source.tag);
  }

  noteKept(entry: Entry): void {
    if (entry.tag === this.place.tags.outside) this.#tracker.ledger.retag(entry, this.place.tags.kept);
  }

  noteInput(entry: Entry): void {
    if (entry.tag === this.nowhere.tags.outside) this.#tracker.ledger.retag(entry, this.nowhere.tags.input);
  }

  /** What a step made in passing, and left alive, is no longer that step's activation or temporary. */
  noteOutlived(entry: Entry): void {
    const { role, layer, name } = entry.tag;
    if (entry.partOf || (role !== 'temporary' && role !== 'saved')) return;
    this.#tracker.ledger.retagFromNow(entry, newTag('anonymous', 'kept', layer, name));
  }
}
