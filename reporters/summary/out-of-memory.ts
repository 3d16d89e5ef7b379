import { type Holder, holdersByLine } from '../../src/core/oom/holders.js';
import { cwdOf, type Profile, snapshotLabelled } from '../../src/core/profile.js';
import { bytesOf, formatShape, type TensorRow } from '../../src/core/snapshot.js';
import { formatSite } from '../../src/core/source-lines.js';
import { formatBytes, formatCount } from '../../src/core/units.js';
import { type DrawTable, plainTable } from '../text/columns.js';
import { wrapped } from '../text/wrap.js';
import { gpuWordingOf } from './gpu-failure.js';
import { type Case, LIMIT_NAMES, wordingOf } from './out-of-memory-wording.js';
import { renderSavings } from './savings.js';

/** What the terminal and the page both say of a failure. */
export interface Account {
  title: string;
  facts: [name: string, text: string][];
  /** Each row begins with a name and ends with its size. */
  holders: { title: string; headings: string[]; rows: string[][] } | null;
  advice: string | null;
  /** The GPU was lost, which may have had another cause than memory. */
  isGpuLoss?: boolean;
}

const HOLDERS = 5;
const LEAST_SHARE = 0.001;
const PHASE_NAMES = { forward: 'the forward pass', backward: 'the backward pass', update: 'the update', outside: null };

function describeRequest({ failure, requestedBytes, site, step, limitKind, cwd }: Case): string {
  if (!failure) return limitKind === 'heap' ? 'V8 aborted the process.' : 'The kernel killed the process for memory.';
  const { source, op, layer, phase, requestedShape, requestInferred, isWorkspace } = failure;
  const size = requestedBytes === null ? 'memory (the error gives no size)' : formatBytes(requestedBytes);
  const shape = requestedShape && source !== 'upload' ? ` for a tensor of ${formatShape(requestedShape)}` : '';
  const purpose =
    source === 'upload' ? ' to copy in a JavaScript array' : isWorkspace ? " for cuDNN's workspace" : shape;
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

function describeRoom({
  failure,
  inUseBytes,
  freeBytes,
  largestFreeBytes,
  limitBytes,
  limitKind,
  othersBytes,
  cause,
}: Case): string {
  const largest = largestFreeBytes === null ? '' : ` (largest piece ${formatBytes(largestFreeBytes)})`;
  const free = freeBytes === null ? '' : `, free ${formatBytes(freeBytes)}${largest}`;
  const device = limitKind === 'pool' && failure?.device ? ` on ${failure.device}` : '';
  const inUse = !failure && limitKind !== 'heap' ? 'In use at the last reading' : 'In use';
  const scratch = failure?.scratchBytes
    ? ` Of what was in use, ${formatBytes(failure.scratchBytes)} was the kernel's own result and scratch space, which it freed as it failed.`
    : '';
  const others =
    limitKind === 'pool' && othersBytes && cause !== 'other-process'
      ? ` Other processes held ${formatBytes(othersBytes)} of the card.`
      : '';
  return `${inUse} ${formatBytes(inUseBytes)}${free}, allowed ${formatBytes(limitBytes)}: ${LIMIT_NAMES[limitKind]}${device}.${scratch}${others}`;
}

function describeRetries({ failure, failures, hasStranded }: Case): string {
  if (failures <= (failure ? 1 : 0)) return '';
  const count = `${formatCount(failures, 'allocation')} failed${failure ? ', and this is the latest described' : ' before that'}.`;
  const stranded =
    ' An earlier one was in a backward pass, whose tensors TF.js then never frees: retry in a new process.';
  return count + (hasStranded ? stranded : '');
}

function holdersAt(profile: Profile, failure: Case['failure']): Holder[] {
  const devices = snapshotLabelled(profile, failure ? 'oom' : 'peak')?.devices ?? [];
  const device = devices.find(({ device }) => device === failure?.device) ?? devices[0];
  return holdersByLine(device?.tensors ?? []);
}

/** `concat x62, up to (496, 1024)`. */
function describeTensors(rows: TensorRow[]): string {
  const count = rows.reduce((sum, row) => sum + row.count, 0);
  const largest = rows.reduce((a, b) => (b.bytes / b.count > a.bytes / a.count ? b : a));
  const name = rows.every(({ name }) => name === largest.name) ? largest.name : `${rows[0]?.name} and others`;
  const isOneShape = rows.every(({ shape }) => String(shape) === String(largest.shape));
  return `${name}${count > 1 ? ` x${count}` : ''}, ${isOneShape ? '' : 'up to '}${formatShape(largest.shape)}`;
}

function holdersOf({ holders, failure, limitKind, cwd }: Case): Account['holders'] {
  const leastBytes = LEAST_SHARE * bytesOf(holders);
  const shown = holders.filter(({ bytes }) => bytes > leastBytes).slice(0, HOLDERS);
  if (shown.length === 0 || limitKind === 'heap') return null;
  const cells = ({ site, purpose, rows, bytes }: Holder): string[] => [
    site ? formatSite(site, cwd) : '(no line)',
    purpose,
    describeTensors(rows),
    formatBytes(bytes),
  ];
  const when = failure
    ? failure.unwound && limitKind !== 'gpu'
      ? ', after the error had left its scopes'
      : ''
    : ', at the last recorded peak';
  return {
    title: `Largest holders${when}`,
    headings: ['Line', 'Purpose', 'Tensors', 'Memory'],
    rows: shown.map(cells),
  };
}

/** The post-mortem in words, or null for a run that did not run out of memory. */
export function describeOutOfMemory(profile: Profile): Account | null {
  const { outOfMemory } = profile;
  if (!outOfMemory) return null;
  const cwd = cwdOf(profile);
  const { details, cause, requestedBytes, inUseBytes, limitBytes, site } = outOfMemory;
  if (!details) {
    const sizes = `Requested ${formatBytes(requestedBytes)}, in use ${formatBytes(inUseBytes)}, allowed ${formatBytes(limitBytes)}`;
    const request = `${sizes}${site ? `, at ${formatSite(site, cwd)}` : ''}.`;
    return { title: cause, facts: [['Request', request]], holders: null, advice: null };
  }
  const holders = holdersAt(profile, details.failure);
  const found: Case = { ...outOfMemory, ...details, cwd, holders, savings: profile.savings ?? [] };
  if (found.limitKind === 'gpu') {
    const { title, event, evidence, advice } = gpuWordingOf(found, profile);
    const facts: Account['facts'] = [event ? ['Loss', event] : ['Request', describeRequest(found)], ['Why', evidence]];
    return {
      title,
      facts,
      holders: holdersOf(found),
      advice,
      isGpuLoss: details.failure?.source === 'gpu-lost',
    };
  }
  const { title, evidence, advice } = wordingOf(found);
  const facts: Account['facts'] = [
    ['Request', describeRequest(found)],
    ['Room', describeRoom(found)],
    ['Why', evidence],
    ['Retries', describeRetries(found)],
  ];
  return { title, facts: facts.filter(([, text]) => text !== ''), holders: holdersOf(found), advice };
}

/** The post-mortem, or nothing for a run that did not run out of memory. */
export function renderOutOfMemory(profile: Profile, draw: DrawTable = plainTable): string {
  const account = describeOutOfMemory(profile);
  if (!account) return '';
  const { title, facts, holders, advice, isGpuLoss } = account;
  const cause = profile.outOfMemory?.cause;
  const indented = holders?.rows.map(([name, ...cells]) => [`  ${name}`, ...cells]) ?? [];
  return [
    `${isGpuLoss ? 'GPU failure' : 'Out of memory'}: ${title === cause ? cause : `${title} (${cause})`}\n`,
    ...facts.map(([name, text]) => wrapped('  ', name === 'Why' ? `Why: ${text}` : text)),
    holders ? `  ${holders.title}:\n${draw(indented, 3)}` : '',
    renderSavings(profile, '  '),
    advice === null ? '' : wrapped('  ', `Try: ${advice}`),
  ].join('');
}
