// Sets what the stand-in for NVML reports.
import { loadKoffi } from '../../dist/src/probes/koffi.js';
import { nvmlStandIn } from '../../scripts/test-tools/tensorflow-gpu-stand-ins.mjs';

export const uuidOf = (digit, kind = 'GPU') =>
  `${kind}-${[8, 4, 4, 4, 12].map((n) => String(digit).repeat(n)).join('-')}`;

/** `cuda` lists the cards that CUDA sees, by index. Without it, CUDA has not started. Returns the library. */
export function setScene(cards, { initError = '', cuda = [] } = {}) {
  const library = loadKoffi().load(nvmlStandIn);
  const call = (definition, ...args) => library.func(`void stand_in_${definition}`)(...args);
  call('reset(str)', initError);
  for (const [at, card] of cards.entries()) {
    const { uuid = uuidOf(at), name = 'Card', total = 0, used = 0, openError = '', readError = '' } = card;
    call('add_card(str, str, uint64, uint64, str, str)', uuid, name, total, used, openError, readError);
    for (const [pid, bytes, draws = false] of card.processes ?? []) {
      call('add_process(uint, int64, int)', pid, bytes ?? -1, Number(draws));
    }
  }
  for (const index of cuda) call('show_to_cuda(int)', index);
  return library;
}
