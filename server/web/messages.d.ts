// The JSON form of the fields that the page reads. proto/fleetprof/v1 says what
// they mean. Enums and times are text, and so are 64-bit integers.
declare namespace v1 {
  type Labels = Record<string, string>;
  // A double that may be "NaN" or "Infinity".
  type AnyDouble = number | string;

  interface Conditions {
    temperature_celsius?: number;
    cpu_hz: number[];
    governor: string;
    battery_percent?: number;
    charging?: boolean;
  }
  interface Outcome {
    result: string;
    reason: string;
    check: string;
  }
  interface Context {
    launch_id: string;
    device_time?: string;
    build_time?: string;
    clock?: { tick: string; hz: number };
    tracing_level: string;
    warmup_count?: number;
    outcome?: Outcome;
    dropped_events: string;
    conditions_before?: Conditions;
    conditions_after?: Conditions;
  }
  interface Artifact {
    sha256: string;
    kind: string;
    name: string;
    size_bytes: string;
  }
  interface Latency {
    method: string;
    phase: string;
    unit: string;
    count: number;
    p50: number;
  }
  interface Run {
    id: string;
    labels: Labels;
    context?: Context;
    receive_time: string;
    format: string;
    source_name: string;
    payload_bytes: number;
    event_count: number;
    inference_count: number;
    failure_count: number;
    latencies: Latency[];
    program_sha256: string;
    artifacts: Artifact[];
  }
  interface PushResponse {
    run: Run;
    duplicate: boolean;
    warnings: string[];
  }
  interface FollowRunsResponse {
    run?: Run;
    resume_token: string;
  }

  interface EventStatistics {
    name: string;
    instruction_id: number;
    chain: number;
    delegated: boolean;
    unit: string;
    count: number;
    min: number;
    p50: number;
    p90: number;
    p99: number;
    max: number;
    backend: string;
    operator: string;
    shapes: string[];
    module: string;
    source: string;
  }
  interface OperatorTime {
    name: string;
    type: string;
    instruction_id: number;
    event: number;
    unit: string;
    count: number;
    p50: number;
    total: number;
    share?: number;
  }
  interface BlockResult {
    index: number;
    phase: string;
    duration?: number;
    outcome?: Outcome;
  }
  interface Group {
    name: string;
    method: string;
    signature: string;
    input_index: number;
    blocks: BlockResult[];
    unit: string;
    latency?: EventStatistics;
    events: EventStatistics[];
    operators: OperatorTime[];
    unattributed: number;
    unattributed_share: number;
    delegated_share: number;
    planned_memory_bytes?: string;
  }
  interface AllocatorUse {
    name: string;
    count: number;
    total_bytes: number;
    largest_bytes: number;
    most_bytes_in_a_block: number;
  }
  interface CounterTotal {
    name: string;
    unit: string;
    count: number;
    total: number;
    min: number;
    max: number;
  }
  interface NpuSummary {
    npu: string;
    jobs?: number;
    cycles: number;
    utilization?: number;
    mac_activity?: number;
    bytes_moved?: number;
    traffic: { port: string; direction: string; beats: number; bytes?: number }[];
  }
  interface RunReport {
    run: Run;
    groups: Group[];
    allocators: AllocatorUse[];
    counters: CounterTotal[];
    npu?: NpuSummary;
    warnings: string[];
  }

  interface Change {
    verdict: string;
    base: number;
    head: number;
    change: number;
    low?: number;
    high?: number;
  }
  interface LaunchPoint {
    device: string;
    value: number;
    run_id: string;
  }
  interface CellSide {
    launch_count: number;
    device_count: number;
    launches: LaunchPoint[];
    unshared_devices: string[];
  }
  // What cells of a comparison and series of a trend have in common.
  interface Subject {
    model: string;
    method: string;
    signature: string;
    device_type: string;
    backend: string;
    branch?: string;
    unit: string;
    traced: boolean;
    phase: string;
  }
  interface MetricComparison {
    name: string;
    verdict: string;
    change?: number;
    low?: number;
    high?: number;
  }
  interface CellComparison extends Subject {
    verdict: string;
    finding: string;
    deciding_metric: string;
    latency?: Change;
    metrics: MetricComparison[];
    operators_tested: number;
    pairing: string;
    launches_needed: number;
    base?: CellSide;
    head?: CellSide;
    shared_shift?: number;
  }
  interface OperatorChange {
    name: string;
    instruction_id: number;
    verdict: string;
    cell: number;
    type: string;
    module: string;
    source: string;
    unit: string;
    base: number;
    head: number;
    change: number;
    low?: number;
    high?: number;
    time_added: number;
  }
  interface ProgramChange {
    kind: string;
    name: string;
    instruction_id: number;
    cell: number;
    module: string;
    unit: string;
    time_added: number;
  }
  interface CompareResponse {
    verdict: string;
    summary: string;
    margin: number;
    cells: CellComparison[];
    operators: OperatorChange[];
    program_changes: ProgramChange[];
    warnings: string[];
  }

  interface TrendPoint {
    build: string;
    time: string;
    latency?: number;
    p10?: number;
    p90?: number;
    launch_count: number;
    device_count: number;
    run_count: number;
    failed_run_count: number;
    step?: Change;
    run_id: string;
  }
  interface TrendSeries extends Subject {
    operator_name: string;
    axis: string;
    points: TrendPoint[];
  }
  interface DeviceStatus {
    device: string;
    device_type: string;
    last_seen?: string;
    silent: boolean;
    spool_runs?: number;
    dropped_runs?: number;
    run_count: number;
    failed_run_count: number;
    noise?: number;
    slowdown?: number;
    slowdown_low?: number;
    slowdown_high?: number;
    temperature_celsius?: number;
    peer_temperature_celsius?: number;
    cpu_hz?: number;
    peer_cpu_hz?: number;
    problems: string[];
  }
  interface DeviceLaunch {
    run_id: string;
    time: string;
    model: string;
    method: string;
    build: string;
    unit: string;
    latency: number;
    peer_latency?: number;
    temperature_celsius?: number;
    cpu_hz?: number;
  }
  interface OverviewCell {
    trend: TrendSeries;
    build: string;
    previous_build: string;
    verdict: string;
    finding: string;
    deciding_metric: string;
    change?: Change;
    launches_needed: number;
  }
  interface Overview {
    cells: OverviewCell[];
    odd_devices: DeviceStatus[];
    device_count: number;
    run_count: number;
    failed_run_count: number;
    warnings: string[];
  }

  interface Difference {
    matches: boolean;
    expected_type: string;
    actual_type: string;
    element_count: number;
    mismatch_count: number;
    max_absolute_error?: AnyDouble;
    snr_db?: AnyDouble;
  }
  interface ValueCheck {
    name: string;
    module: string;
    difference?: Difference;
  }
  interface BlockCheck {
    index: number;
    test_case?: number;
    result: string;
    reason: string;
    values: ValueCheck[];
  }
  interface RecordedValue {
    name: string;
    type: string;
    values: AnyDouble[];
    exact_values: string[];
    shortened: boolean;
    items: RecordedValue[];
  }
  interface RecordedCall {
    index: number;
    function: string;
    args: RecordedValue[];
    results: RecordedValue[];
    args_recorded: boolean;
    results_recorded: boolean;
    duration_ns?: number;
    error: string;
  }

  // What each Query method answers.
  interface Answers {
    ListRuns: { runs: Run[]; next_page_token: string; warnings: string[] };
    ListLabelValues: { values: string[] };
    GetRun: RunReport;
    Compare: CompareResponse;
    GetTrend: { series: TrendSeries[]; margin: number; warnings: string[] };
    ListDevices: {
      devices: DeviceStatus[];
      launches: DeviceLaunch[];
      margin: number;
      warnings: string[];
    };
    GetOverview: Overview;
    Verify: { result: string; summary: string; blocks: BlockCheck[]; warnings: string[] };
    ListCalls: {
      calls: RecordedCall[];
      call_count: number;
      next_start?: number;
      warnings: string[];
    };
  }
}
