import assert from 'node:assert/strict';
import { test } from 'node:test';
import { HostMemory } from '../../dist/src/probes/host-memory.js';
import { project } from '../support/programs.js';

const GIB = 2 ** 30;
const MACHINE = { machineTotal: 16 * GIB, machineFree: 4 * GIB };
const V2_MOUNT = '30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n';

/** Reads a machine of 16 GiB whose /proc and /sys hold `files`. */
function gaugesOf(files) {
  const host = new HostMemory(
    project({
      'proc/meminfo': 'MemTotal:       16777216 kB\nMemFree:  1 kB\nMemAvailable:    4194304 kB\n',
      'proc/self/limits': 'Max address space         unlimited            unlimited            bytes\n',
      ...files,
    }),
  );
  const gauges = {};
  host.addLimits(gauges);
  host.addUse(gauges);
  return { gauges, limitBytes: host.limitBytes };
}

test('cgroup v2: the lowest limit among the ancestors binds, as under Slurm', () => {
  const { gauges, limitBytes } = gaugesOf({
    'proc/self/cgroup': '0::/job/step\n',
    'proc/self/mountinfo': V2_MOUNT,
    'sys/fs/cgroup/job/step/memory.max': 'max\n',
    'sys/fs/cgroup/job/step/memory.current': '1\n',
    'sys/fs/cgroup/job/step/memory.events': 'low 0\noom 9\noom_kill 2\noom_group_kill 7\n',
    'sys/fs/cgroup/job/memory.max': `${2 * GIB}\n`,
    'sys/fs/cgroup/job/memory.current': `${GIB}\n`,
    'sys/fs/cgroup/job/memory.peak': `${GIB + 1}\n`,
  });
  assert.deepEqual(gauges, { ...MACHINE, cgroupLimit: 2 * GIB, cgroupUsed: GIB, cgroupPeak: GIB + 1, oomKills: 2 });
  assert.equal(limitBytes, 2 * GIB);
});

const v1 = (limit) => ({
  'proc/self/cgroup': '5:cpu,cpuacct:/\n4:memory:/docker/abc\n0::/\n',
  'proc/self/mountinfo': `${V2_MOUNT}35 25 0:31 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n`,
  'sys/fs/cgroup/memory/memory.limit_in_bytes': `${limit}\n`,
  'sys/fs/cgroup/memory/memory.usage_in_bytes': '5\n',
  'sys/fs/cgroup/memory/memory.oom_control': 'oom_kill_disable 1\nunder_oom 0\noom_kill 3\n',
});

test('cgroup v1: a container that mounts its own group', () => {
  assert.deepEqual(gaugesOf(v1(GIB)).gauges, { ...MACHINE, cgroupLimit: GIB, cgroupUsed: 5, oomKills: 3 });
});

test('a limit above the machine is none', () => {
  for (const limit of ['9223372036854771712', 32 * GIB]) {
    assert.deepEqual(gaugesOf(v1(limit)), { gauges: { ...MACHINE, oomKills: 3 }, limitBytes: 16 * GIB });
  }
});

test("with no cgroup: the soft ulimit -v, and the machine's count of kills", () => {
  const { gauges } = gaugesOf({
    'proc/self/limits': `Max address space         ${3 * GIB}           unlimited            bytes\n`,
    'proc/self/status': 'VmPeak:\t 9 kB\nVmSize:\t 1048576 kB\n',
    'proc/vmstat': 'pgfault 1\noom_kill 4\n',
  });
  assert.deepEqual(gauges, { ...MACHINE, addressLimit: 3 * GIB, addressUsed: GIB, oomKills: 4 });
});
