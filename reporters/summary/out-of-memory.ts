import { cwdOf, type Profile, snapshotLabelled } from '../../src/core/profile.js';
import { formatShape, type TensorRow } from '../../src/core/snapshot.js';
import { formatSite } from '../../src/core/source-lines.js';
import { formatBytes, formatCount } from '../../src/core/units.js';
import { type DrawTable, plainTable } from '../text/columns.js';
import { wrapped } from '../text/wrap.js';
import { type Case, LIMIT_NAMES, wordingOf } from './out-of-memory-wording.js';

const HOLDERS = 4;
const LEAST_SHARE = 0.001;
const PHASE_NAMES = { forward: 'the forward pass', backward: 'the backward pass', update: 'the update', outside: null };

function describeRequest({ failure, requestedBytes, site, step, limitKind, cwd }: Case): string {
  if (!failure) return limitKind === 'heap' ? 'V8 aborted the process.' : 'The kernel killed the process for memory.';
  const { source, op, layer, phase, requestedShape, requestInferred } = failure;
  const size = requestedBytes === null ? 'memory (the error gives no size)' : formatBytes(requestedBytes);
  const shape = requestedShape && source !== 'upload' ? ` for a tensor of ${formatShape(requestedShape)}` : '';
  const purpose = source === 'upload' ? ' to copy in a JavaScript array' : shape;
  const when = [PHASE_NAMES[phase], step === null ? null : `step ${step}`].filter(Boolean).join(' of ');
  const where = [layer && `in layer ${layer}`, when && `in ${when}`, site && `at ${formatSite(site, cwd)}`];
  const basis = requestInferred ? ' The error gives no size in bytes, so this one is inferred.' : '';
  const sequel = {
    upload: ' TensorFlow crashes when such a copy does not fit.',
    wasm: ' The wasm backend went on as if it had the memory, so no later result can be trusted.',
  }[source as string];
  const request = `${op ?? 'The program'} asked for ${size}${purpose}`;
  return `${[request, ...where.filter(Boolean)].join(', ')}.${basis}${sequel ?? ''}`;
}

function describeRoom({ failure, inUseBytes, freeBytes, largestFreeBytes, limitBytes, limitKind }: Case): string {
  const largest = largestFreeBytes === null ? '' : ` (largest piece ${formatBytes(largestFreeBytes)})`;
  const free = freeBytes === null ? '' : `, free ${formatBytes(freeBytes)}${largest}`;
  const device = limitKind === 'pool' && failure?.device ? ` on ${failure.device}` : '';
  const inUse = !failure && limitKind !== 'heap' ? 'In use at the last reading' : 'In use';
  return `${inUse} ${formatBytes(inUseBytes)}${free}, allowed ${formatBytes(limitBytes)}: ${LIMIT_NAMES[limitKind]}${device}.`;
}

function describeRetries({ failure, failures, hasStranded }: Case): string {
  if (failures <= (failure ? 1 : 0)) return '';
  const count = `${formatCount(failures, 'allocation')} failed${failure ? ', and this is the latest described' : ' before that'}.`;
  const stranded =
    ' An earlier one was in a backward pass, whose tensors TF.js then never frees: retry in a new process.';
  return count + (hasStranded ? stranded : '');
}

function holdersTable(profile: Profile, { failure, limitKind, cwd }: Case, draw: DrawTable): string {
  const devices = snapshotLabelled(profile, failure ? 'oom' : 'peak')?.devices ?? [];
  const device = devices.find(({ device }) => device === failure?.device) ?? devices[0];
  const rows = device?.tensors.filter(({ bytes }) => bytes > LEAST_SHARE * device.tensorBytes).slice(0, HOLDERS) ?? [];
  if (rows.length === 0 || limitKind === 'heap') return '';
  const cells = ({ name, count, shape, category, site, bytes }: TensorRow): string[] => [
    `  ${name}${count > 1 ? ` x${count}` : ''}`,
    formatShape(shape),
    category,
    site ? formatSite(site, cwd) : '',
    formatBytes(bytes),
  ];
  const when = failure
    ? failure.unwound
      ? ', after the error had left its scopes'
      : ''
    : ', at the last recorded peak';
  return `  Largest holders${when}:\n${draw(rows.map(cells), 4)}`;
}

/** The post-mortem, or nothing for a run that did not run out of memory. */
export function renderOutOfMemory(profile: Profile, draw: DrawTable = plainTable): string {
  const { outOfMemory } = profile;
  if (!outOfMemory) return '';
  const paragraph = (text: string): string => (text === '' ? '' : wrapped('  ', text));
  const cwd = cwdOf(profile);
  const { details, cause, requestedBytes, inUseBytes, limitBytes, site } = outOfMemory;
  if (!details) {
    const sizes = `Requested ${formatBytes(requestedBytes)}, in use ${formatBytes(inUseBytes)}, allowed ${formatBytes(limitBytes)}`;
    return `Out of memory: ${cause}\n${paragraph(`${sizes}${site ? `, at ${formatSite(site, cwd)}` : ''}.`)}`;
  }
  const found: Case = { ...outOfMemory, ...details, cwd };
  const { title, evidence, advice } = wordingOf(found);
  const sentences = [describeRequest(found), describeRoom(found), `Why: ${evidence}`, describeRetries(found)];
  return [
    `Out of memory: ${title === cause ? cause : `${title} (${cause})`}\n`,
    ...sentences.map(paragraph),
    holdersTable(profile, found, draw),
    paragraph(`Try: ${advice}`),
  ].join('');
}
