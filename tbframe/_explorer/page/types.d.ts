// The shapes that several files of the page share. A panel's own are in its file.

type Numbers = Float32Array | Float64Array | number[];
/** A low end and a high end. */
type Span = number[];

// The parts that Python sends. catalog.py makes the first three.

interface Catalog {
  runs: string[];
  /** The runs' names, less what they all share. */
  labels: string[];
  tags: string[];
  hparams: Hparam[];
  /** The lists of tags that measure one thing in different phases. */
  pairs: string[][];
  grammar: Grammar;
  panels: string[];
  has_files: boolean;
}

/** The regular expressions of filters.py. */
type Grammar = Record<"condition" | "choice" | "number" | "id" | "dialect", string>;

interface Hparam {
  name: string;
  is_seed?: boolean;
  values: HparamValue[];
  /** For each run, the place of its value. Null if all have the same. */
  codes: Numbers | null;
}

interface HparamValue {
  /** Null where a run has none. */
  label: string | null;
  number: number | null;
}

/** Runs go by their places in the catalog. */
interface Progress {
  last_steps: Numbers;
  damaged: number[];
  /** In the form of a hyperparameter, as which it can be filtered on. */
  status: Hparam;
}

interface Selected {
  runs: string[];
  tags: string[];
  looks: Look[];
  legend: string[];
}

interface Look {
  colour: string;
  /** With a hue, the run's entry in the legend. */
  group: string | null;
}

interface Settings {
  runs: string[];
  tags: string[];
  run_search: string;
  where: string;
  tag_search: string;
  panel: string;
  /** By panel, what was chosen in it. */
  focus: Record<string, object>;
  /** The tags whose charts have been scrolled to. */
  in_view: string[];
  join: boolean | string;
  has_named_join: boolean;
  restarts: string;
  smoothing: number;
  x: string;
  logx: boolean;
  logy: boolean;
  ylim: "robust" | null;
  hue: string[];
  band: boolean | string;
  estimator: string;
  overlay: string[][];
  x_range: Span | null;
  y_ranges: [tag: string, range: Span][];
  live: boolean;
  interval: number;
  id: string;
  reload?: true;
}

interface Notices {
  failures: string[];
  warnings: string[];
  status: string;
}

/** What the page needs of a host that has Python behind it. */
interface Kernel {
  change(changes: Partial<Settings>): void;
  /** The content of the Charts panel for these tags, with all their points. */
  wholeLines(tags: string[]): Promise<import("./panels/charts.js").Content>;
}

// The page's own.

/** A piece of the page, whose `update` makes its `node` agree with the store. */
interface Component {
  node: HTMLElement;
  update(): void;
}

/** What the components of one explorer share. */
interface Page {
  store: import("./store.js").Store;
  root: HTMLElement;
  tooltip: import("./chart/tooltip.js").Tooltip;
  /** Differs whenever the theme does. */
  theme: string;
  /** Aborted when the explorer is taken off the page. */
  signal: AbortSignal;
}

/** Ties a control to a value. */
interface Binding<T> {
  get(): T;
  set(value: T): void;
  isWaiting?(): boolean;
}

/** A line as panels/lines.py sends it. */
interface SentLine {
  x: Numbers;
  y: Numbers;
  /** Before smoothing. */
  raw?: Numbers | null;
  smoothing?: number;
  /** The lower and upper edge of each band. */
  bands?: Numbers[][];
  /** The x and y at which it goes NaN or infinite. */
  crosses?: Numbers[] | null;
  /** Where the run resumed, or forked from its parent. */
  turns?: { x: number; parent: string | null }[];
  run: string | null;
  attempt?: number | null;
  /** An average has a `group` and its `runs`, and counts those that are finite and are not. */
  group?: string;
  runs?: string[];
  n?: Numbers | null;
  nonfinite?: Numbers | null;
  /** A thinned line may have what each point stands for, and the x and y of an even sample. */
  is_thinned?: boolean;
  means?: Numbers;
  counts?: Numbers;
  sample?: Numbers[] | null;
}

interface Line extends SentLine {
  label: string;
  colour: string;
  tag?: string;
  /** An index into DASHES. */
  dash?: number | null;
  estimator?: string;
  bandNames?: string[];
  /** What the tooltip says in place of x. */
  xLabel?: string;
}

/** With the pixels of its points, which painting and hovering share. */
interface PlacedLine extends Line {
  across: Float32Array;
  down: Float32Array;
  marks: Mark[];
}

/** A sign on a line. */
interface Mark extends Pixel {
  x: number;
  shape: "cross" | "diamond" | "triangle";
  text: string;
}

interface Pixel {
  across: number;
  down: number;
}

interface Axes {
  x: import("./chart/axis.js").Axis;
  y: import("./chart/axis.js").Axis;
}

interface Chart {
  lines: Line[];
  xName: string;
  yName?: string;
  /** The zoom. */
  xRange?: Span | null;
  yRange?: Span | null;
  /** What to fit the y axis to, in place of the lines. */
  yExtent?: Span | null;
  logx?: boolean;
  logy?: boolean;
  robust?: boolean;
  note?: string;
  /** Each line is one dot. Only such a chart has `xLabels` or `xPadding`. */
  isScatter?: boolean;
  xLabels?: string[];
  xPadding?: number;
}

interface PlotHandlers {
  /** Gets the ranges that were dragged over, null for an axis that was not. A scatter gets both. */
  onbox(xRange: Span | null, yRange: Span | null): void;
  onreset(): void;
}
