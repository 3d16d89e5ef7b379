// Some of tfjs-node's kernels are made of several ops, and hold all their temporaries to the end. Each is recorded as
// its parts, which are the very ops that the kernel runs.
import type { Attrs } from '../tfjs/shapes/operand.js';
import type { Tensor } from '../tfjs/types.js';
import type { Kernel, KernelArgs, KernelResult, SavingEngine } from './engine-types.js';
import { StandIn } from './record/graph.js';
import { areSameBits } from './record/host-arrays.js';
import type { Recorder } from './record/recorder.js';

type Rewrite = (kernel: Kernel, args: KernelArgs) => KernelResult | null;

interface Activator {
  applyActivation(x: Tensor, activation: unknown, alpha: unknown, leakyAlpha: unknown): Tensor;
}

const SPECIAL_FLOATS = [Number.NaN, Infinity, -Infinity, 0, -0, 1e-40, -1e-40, 1.5, -1.5];
/** Long and odd enough for both the vector loop of a kernel and its scalar tail. */
const TRIAL_LENGTH = 23 * SPECIAL_FLOATS.length;

export function nativeRewrites(engine: SavingEngine, recorder: Recorder): Readonly<Record<string, Rewrite>> {
  const tidy = <Result>(work: () => Result): Result => engine.tidy(work) as Result;
  const signOfRelu = (x: Tensor): Tensor => {
    const relu = x.dataId instanceof StandIn ? x.dataId.standsFor.relu : null;
    const known = relu?.call && relu.isWanted ? recorder.standInFor(relu, x.shape) : null;
    const positive = known
      ? engine.makeTensorFromDataId(known.dataId, x.shape, x.dtype)
      : engine.runKernel('Relu', { x });
    return engine.runKernel('Sign', { x: positive });
  };

  let isStepSignOfRelu: boolean | undefined;
  /** That depends on how this build of TensorFlow treats NaN, -0 and denormals, so it is tried once. */
  const tryStep = (step: Kernel, args: KernelArgs): boolean =>
    tidy(() => {
      const values = Float32Array.from(
        { length: TRIAL_LENGTH },
        (_, at) => SPECIAL_FLOATS[at % SPECIAL_FLOATS.length] ?? 0,
      );
      const x = engine.makeTensor(values, [TRIAL_LENGTH], 'float32');
      const stock = step.kernelFunc({ ...args, inputs: { x } }) as Tensor;
      return areSameBits(args.backend.readSync(stock.dataId), args.backend.readSync(signOfRelu(x).dataId));
    });

  const fused =
    (convolution: string): Rewrite =>
    (_kernel, { inputs: { x, filter, bias, preluActivationWeights }, attrs = {} as Attrs, backend }) =>
      tidy(() => {
        const product = engine.runKernel(convolution, { x, filter }, attrs);
        const sum = bias ? engine.runKernel('Add', { a: product, b: bias }) : product;
        const activator = backend as unknown as Activator;
        return activator.applyActivation(sum, attrs.activation, preluActivationWeights, attrs.leakyreluAlpha);
      });
  const alreadyInParts: Rewrite = (kernel, args) => kernel.kernelFunc(args);

  return {
    _FusedMatMul: alreadyInParts,
    ClipByValue: alreadyInParts,
    Prelu: alreadyInParts,
    FusedBatchNorm: (kernel, args) => ((args.inputs.mean?.shape.length ?? 0) > 1 ? kernel.kernelFunc(args) : null),
    FusedConv2D: fused('Conv2D'),
    FusedDepthwiseConv2D: fused('DepthwiseConv2dNative'),
    // ReLU's gradient then reads the ReLU's output, which the next layer's gradient needs anyway, and not its input.
    Step(kernel, args) {
      if (!Object.is(args.attrs?.alpha, 0)) return null;
      isStepSignOfRelu ??= tryStep(kernel, args);
      return isStepSignOfRelu ? tidy(() => signOfRelu(args.inputs.x as Tensor)) : null;
    },
  };
}
