/** Remembers objects' fields, so that they can be put back as they were. */
export class SavedFields {
  readonly #fields = new Map<object, PropertyDescriptorMap>();

  /** The first note of an object is the one that counts. */
  note(target: object): void {
    if (!this.#fields.has(target))
      this.#fields.set(target, Object.getOwnPropertyDescriptors(target) as PropertyDescriptorMap);
  }

  /** Notes `root` and all that its fields lead to, short of functions and data. */
  noteAll(root: object): void {
    const waiting: unknown[] = [root];
    while (waiting.length > 0) {
      const value = waiting.pop();
      if (typeof value !== 'object' || value === null || this.#fields.has(value)) continue;
      if (ArrayBuffer.isView(value) || value === globalThis || 'registryFactory' in value) continue;
      this.note(value);
      for (const field of Object.values(this.#fields.get(value) ?? {})) waiting.push(field.value);
    }
  }

  restore(): void {
    for (const [target, fields] of this.#fields) {
      for (const key of Object.getOwnPropertyNames(target)) {
        if (!Object.hasOwn(fields, key)) Reflect.deleteProperty(target, key);
      }
      for (const [key, field] of Object.entries(fields)) {
        if (field.writable && Reflect.get(target, key) !== field.value) Reflect.defineProperty(target, key, field);
      }
    }
  }
}
