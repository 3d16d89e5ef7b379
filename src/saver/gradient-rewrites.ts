// Three of TF.js's gradients would defeat the saver. These give the same bits by the same arithmetic.
import { elementsOf } from '../core/snapshot.js';
import { axisIn } from '../tfjs/shapes/operand.js';
import type { Tensor } from '../tfjs/types.js';
import type { BackendSaver } from './backend-saver.js';
import type { Gradient, Kernel, SavingEngine } from './engine-types.js';
import { COST_PER_CALL, costOf } from './record/cost.js';

/** Up to this many copies, the calls of Tile's gradient are recorded one by one. */
const MAX_SINGLE_COPIES = 16;

interface Rewrite {
  /** Matches the source of TF.js's own function, minified or not. A gradient that the program registered is left alone. */
  stockSource: RegExp;
  gradient(
    stock: Gradient,
    engine: SavingEngine,
    saver: BackendSaver,
  ): (...args: Parameters<Gradient['gradFunc']>) => (() => Tensor) | null;
}

/** TF.js spreads `dy` by multiplying it with ones from a host array, which then waits for the garbage collector. */
function reduction(isMean: boolean): Rewrite {
  return {
    stockSource: /\.shape\.slice\(\)[\s\S]*\.shape,\s*["']float32["']\)/,
    gradient:
      (_stock, engine) =>
      (dy, [x], { axis }) => {
        const { shape } = x as Tensor;
        const axes = axis == null ? [...shape.keys()] : [axis].flat().map((given) => axisIn(given, shape.length));
        return () => {
          const a = engine.runKernel(
            'Reshape',
            { x: dy },
            { shape: shape.map((size, at) => (axes.includes(at) ? 1 : size)) },
          );
          const b = engine.runKernel('Fill', {}, { shape, value: 1, dtype: 'float32' });
          const spread = engine.runKernel('Multiply', { a, b });
          if (!isMean) return spread;
          const count = Float32Array.of(elementsOf(axes.map((at) => shape[at] ?? 1)));
          return engine.runKernel('RealDiv', { a: spread, b: engine.makeTensor(count, [], 'float32') });
        };
      },
  };
}

/** It makes two calls for each copy, which in a layer norm comes to thousands. They are recorded as one. */
const tile: Rewrite = {
  stockSource: /Gradient for tile operation/,
  gradient:
    (stock, engine, saver) =>
    (dy, [given], attrs) => {
      const x = given as Tensor;
      const copies = dy.size / x.size;
      if (copies <= MAX_SINGLE_COPIES || x.shape.length > 4 || x.dtype !== 'float32') return null;
      const kernel: Kernel = {
        kernelName: 'TileGrad',
        kernelFunc: ({ inputs, attrs = {} }) =>
          engine.tidy(() => stock.gradFunc(inputs.dy as Tensor, [inputs.x as Tensor], attrs).x?.()) as Tensor,
      };
      const cost = copies * (COST_PER_CALL + costOf('Add', [x.shape, x.shape], [x.shape], attrs));
      return () => saver.deferWhole(kernel, { x, dy }, attrs, x, cost);
    },
};

const REWRITES: Readonly<Record<string, Rewrite>> = { Sum: reduction(false), Mean: reduction(true), Tile: tile };

/** `saverFor` gives the saver where the gradient of a tensor of that size would be deferred, and null otherwise. */
export function rewriteGradient(
  name: string,
  stock: Gradient,
  engine: SavingEngine,
  saverFor: (size: number) => BackendSaver | null,
): Gradient {
  const rewrite = Object.hasOwn(REWRITES, name) ? REWRITES[name] : undefined;
  if (!rewrite?.stockSource.test(String(stock.gradFunc))) return stock;
  return {
    ...stock,
    gradFunc(dy, saved, attrs) {
      // A gradient that is itself on a tape must be made of ops that have gradients.
      const isPlain = engine.state.gradientDepth === 0 && dy.dtype === 'float32';
      const saver = isPlain ? saverFor(Math.max(dy.size, saved[0]?.size ?? 0)) : null;
      const x = saver && rewrite.gradient(stock, engine, saver)(dy, saved, attrs);
      return x ? { x } : stock.gradFunc(dy, saved, attrs);
    },
  };
}
