// The parts of the package sidecar/api, and of the policies' details, that the pages read.

type Maybe<T> = T | null;

interface Page {
  title: string;
  /** The address of its link in the bar. */
  section: string;
  elements: Element[];
  load(): Promise<Freshness>;
  show(answer: object): void;
}

interface Freshness {
  now: string;
  taken_at: Maybe<string>;
  interval_seconds: number;
  engine_error?: string;
  journal_error?: string;
  paused_all: boolean;
  warnings: string[];
  read_at: Maybe<string>;
  faulty_readings: Record<string, string>;
  all_faulty: boolean;
}

/** What a row and a topology both say of how it is doing. */
interface Standing {
  phase: string;
  goal_met: Maybe<boolean>;
  read_at: Maybe<string>;
  faulty_reading?: string;
  shortfall?: string;
  behind: Maybe<boolean>;
  backlog: Maybe<number>;
  backlog_at_most: Maybe<number>;
  backlog_age_seconds: Maybe<number>;
  catch_up_seconds: Maybe<number>;
  decision: Maybe<Decision>;
}

type Options = Record<string, unknown>;

interface Target { knob: string; subject?: string; from: number; to: number }
interface Decision { at: string; reason: string; text: string; targets: Target[] }
interface Action extends Decision { by: string; policy?: string; result: string; outcome: string; verdict?: string; verdict_text?: string }
interface Shadow extends Decision { policy: string; compared: number; disagreed: number }
interface Delegate { policy: string; knobs: string[]; decision: Maybe<Decision> }
interface Host { sidecar: string; decision: Maybe<Decision>; also?: Delegate[] }
interface Edge { from: string; to: string; grouping: string }
interface ExecutorLoad { component: string; task: number; worker: string; parked: boolean; busy: Maybe<number>; saturated: boolean }
interface Goal { throughput?: number; latency?: Record<string, string>; backlog_age?: string }
interface ServiceClass { name: string; met: Maybe<boolean> }
interface Timeline { at: number[]; series: Record<string, Maybe<number>[]>; decisions: Decision[] }

interface Row extends Standing {
  name: string;
  policy: string;
  mode: string;
  paused: boolean;
  executors: Maybe<number>;
  cores: Maybe<number>;
  load: Maybe<number>;
}

interface Totals { met: number; missed: number; unjudged: number; executors: Maybe<number>; more_executors: boolean; cores: Maybe<number> }
interface Overview extends Freshness { topologies: Row[]; totals: Totals }

interface Component {
  name: string;
  role: string;
  executors: number;
  width?: number;
  origin: string;
  unmeasurable?: string;
  in: Maybe<number>;
  out: Maybe<number>;
  busy: Maybe<number>;
  busiest: Maybe<number>;
  queue: Maybe<number>;
  text?: string;
}

interface Topology extends Standing {
  policy: string;
  mode: string;
  components: Component[];
  also?: Delegate[];
  hosts?: Host[];
  class?: ServiceClass;
  shadows: Shadow[];
  actions: Action[];
  workers: TopologyWorker[];
  max_extra_workers?: number;
  crash_loop?: string;
  memory_pressure?: string;
  restart_loses: string[];
  restart_refused?: boolean;
  restart_remedy?: string;
  notes: string[];
  details?: any;
}

interface Busiest { component: string; saturated: boolean }
interface Difference { shadow: Decision; policy: Decision; cycles: number }
interface PolicyDetail { options: Options; defaults: Options; differences: Difference[] }
interface PreviousPolicy { name: string; sha256?: string; options: Options }

interface Detail extends Freshness {
  topology: Topology;
  paused: boolean;
  resumable: boolean;
  busiest: Maybe<Busiest>;
  policies: Record<string, PolicyDetail>;
  previous: Maybe<PreviousPolicy>;
  knobs: Record<string, { restarts: boolean; approvable: boolean }>;
  goal: Goal;
  goal_text: string;
  goal_chosen: boolean;
  edges: Edge[];
  executors: ExecutorLoad[];
  outlook?: string;
  past: Timeline;
  tuning?: TuningRun;
}

interface Thread { name: string; class: string; priority: number; cpu: Maybe<number>; cause?: string; misses: number }

interface TopologyWorker {
  id: string;
  extra?: boolean;
  cpu: Maybe<number>;
  heap_live_mb: Maybe<number>;
  heap_limit_mb: Maybe<number>;
  gc: Maybe<number>;
}

interface PlacedWorker extends TopologyWorker {
  topology: string;
  read_at: Maybe<string>;
  cap?: number;
  weight?: number;
  cause?: string;
  class?: ServiceClass;
  realtime?: { bound_ms: Maybe<number>; deadline_ms: Maybe<number>; threads: Thread[] };
}

interface ClusterNode { id: string; host: string; cores: Maybe<number>; idle_cores: Maybe<number>; slots: Maybe<number>; free_slots: Maybe<number>; workers: PlacedWorker[] }

interface Nodes extends Freshness {
  nodes: ClusterNode[];
  sidecars?: { name: string; address: string; version: string; leader: boolean; heard: boolean }[];
}

interface PlannedSize { at: string; capacity: number; executors?: Record<string, number> }
interface Forecasting { forecast: { start: string; step_seconds: number; load: number[]; high: number[] }; plan: PlannedSize[] }

interface Trial {
  purpose: string;
  settings: Record<string, Maybe<number | string | boolean>>;
  throughput: number;
  latency: number;
  failure?: string;
  remark?: string;
  winner?: boolean;
  result: string;
}

interface TuningRun {
  topology: string;
  policy: string;
  stage: string;
  problem?: string;
  summary: string;
  state: string;
  notes: string[];
  budget: number;
  percentile: number;
  last_trial: Maybe<string>;
  in_force: Maybe<boolean>;
  trials?: Trial[];
}

interface Tuning extends Freshness { runs: TuningRun[] }

interface Score { restarts: number; executor_hours: number; worker_hours: number; core_hours: number; violation_seconds: number; peak_backlog: number }
interface SimulatedTopology extends Score { name: string; past?: Timeline }
interface SimulatedRun extends Score { policy: string; topologies: SimulatedTopology[] }
interface SimulationReport { title: string; start: number; warm_up_seconds: number; runs: SimulatedRun[]; omitted: number }
