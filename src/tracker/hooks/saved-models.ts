// A SavedModel's graph and weights lie in TensorFlow's own session, where no tensor shows them.
import { bytesPerElement } from '../../tfjs/native-views.js';
import { isNativeBackend, type NativeBackend, type Tensor } from '../../tfjs/types.js';
import { HeldModels } from '../leaks/held-models.js';
import type { HookParts } from './parts.js';

/** The binding makes a copy of an input of these types, with so many bytes an element. */
const COPIED: Record<string, number> = { DT_UINT8: 1, DT_INT64: 8 };

function hookBackend(backend: NativeBackend, parts: HookParts): void {
  const { patches, leaks, nonTensors } = parts;
  const models = new HeldModels(parts, leaks);
  const pinned = new WeakSet<object>();
  /** When a session fails, the binding never lets go of its inputs. */
  const strandedBytes = ({ dataId, size, dtype }: Tensor, tfDtype = ''): number => {
    const copied = COPIED[tfDtype];
    if (copied) return size * copied;
    if (pinned.has(dataId)) return 0;
    pinned.add(dataId);
    return size * bytesPerElement(dtype);
  };
  patches.wrapSynced(backend, 'loadSavedModelMetaGraph', () => models.loading());
  patches.wrapSynced(backend, 'deleteSavedModel', (_backend, [id]) => void models.deleted(id));
  patches.wrap(backend, 'runSavedModel', (_backend, args) => {
    const [id, inputs, infos] = args as [unknown, Tensor[], ({ tfDtype?: string } | undefined)[]];
    models.ran(id);
    return (_outputs, threw) => {
      if (!threw || inputs.some((input) => input?.isDisposedInternal !== false)) return;
      const bytes = inputs.reduce((sum, input, at) => sum + strandedBytes(input, infos[at]?.tfDtype), 0);
      if (bytes > 0) nonTensors.noteFailedSession(bytes);
    };
  });
}

/** A program may load a model before it makes any tensor, so the backend is met as soon as it is chosen. */
export function hookSavedModels(parts: HookParts): void {
  const { engine, patches } = parts;
  const hooked = new WeakSet<object>();
  const meet = (): undefined => {
    const backend = engine.backendInstance;
    if (!backend || !isNativeBackend(backend) || hooked.has(backend)) return;
    hooked.add(backend);
    hookBackend(backend, parts);
  };
  meet();
  patches.wrap(engine, 'setupRegisteredKernels', meet);
}
