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
    program_sha256: string;
  }
  interface Latency {
    method: string;
    phase: string;
    unit: string;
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
  interface PushResult {
    path: string;
    run_id: string;
    duplicate: boolean;
    warnings: string[];
    error: string;
  }
  interface PushFilesResponse {
    results: PushResult[];
    warnings: string[];
  }
  interface Token {
    name: string;
    roles: string[];
  }
  interface FollowRunsResponse {
    run?: Run;
    resume_token: string;
  }

  interface EventStatistics {
    name: string;
    instruction_id: number;
    chain: number;
    track: string;
    delegated: boolean;
    count: number;
    min: number;
    p50: number;
    p90: number;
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
  }
  interface MetricSummary {
    name: string;
    method: string;
    unit: string;
    unit_name: string;
    count: number;
    p50: number;
  }
  interface RunReport {
    metrics: MetricSummary[];
    run: Run;
    groups: Group[];
    allocators: AllocatorUse[];
    counters: CounterTotal[];
    npu?: NpuSummary;
    warnings: string[];
  }

  interface Change {
    verdict: string;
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
    launches: LaunchPoint[];
    unshared_devices: string[];
    attempt_count: number;
    failed_count: number;
    wrong_count: number;
  }
  // What cells of a comparison, series of a trend and regressions have in common.
  interface Subject {
    model: string;
    method: string;
    signature: string;
    device_type: string;
    backend: string;
    branch?: string;
    unit: string;
    traced: boolean;
    phase?: string;
  }
  interface MetricComparison {
    name: string;
    unit: string;
    unit_name: string;
    verdict: string;
    base?: number;
    head?: number;
    change?: number;
    low?: number;
    high?: number;
    role: string;
    margin: number;
    blocks: boolean;
    budget?: number;
    accepted: string;
    higher_is_better: boolean;
  }
  interface LaunchPair {
    device: string;
    base_run_id: string;
    head_run_id: string;
    change: number;
    estimate: number;
    low?: number;
    high?: number;
  }
  interface CellComparison extends Subject {
    verdict: string;
    finding: string;
    deciding_metric: string;
    new_case: boolean;
    optional_case: boolean;
    only_for_blame: boolean;
    required_by: string;
    pair_count: number;
    pairs: LaunchPair[];
    paired_metric: string;
    latency?: Change;
    metrics: MetricComparison[];
    operators_tested: number;
    pairing: string;
    base?: CellSide;
    head?: CellSide;
    shared_shift?: number;
  }
  interface OperatorChange {
    name: string;
    instruction_id: number;
    base_instruction_id: number;
    cell: number;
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
    base_build: string;
    head_build: string;
    policy: string;
    warnings: string[];
  }

  interface TrendPoint {
    build: string;
    time: string;
    latency?: number;
    p10?: number;
    p90?: number;
    launch_count: number;
    run_count: number;
    failed_run_count: number;
    failed_launch_count: number;
    step?: Change;
    verdict: string;
    accepted: string;
    run_id: string;
  }
  interface TrendSeries extends Subject {
    operator_name: string;
    metric: string;
    unit_name: string;
    earlier_point_count: number;
    axis: string;
    points: TrendPoint[];
  }
  interface DeviceStatus {
    device: string;
    device_type: string;
    last_seen?: string;
    retired: boolean;
    speed: string;
    spool_runs?: number;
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
  }
  interface OverviewCell {
    trend: TrendSeries;
    build: string;
    previous_build: string;
    verdict: string;
    finding: string;
    deciding_metric: string;
    metrics: MetricComparison[];
    watched: boolean;
  }
  interface Overview {
    cells: OverviewCell[];
    odd_devices: DeviceStatus[];
    device_count: number;
    run_count: number;
    failed_run_count: number;
    warnings: string[];
  }

  interface Regression extends Subject {
    id: number;
    state: string;
    metric: string;
    build: string;
    last_good_build: string;
    latest_build: string;
    fixed_build: string;
    commit: string;
    last_good_commit: string;
    size?: MetricComparison;
    finding: string;
    operator_name: string;
    reason: string;
    open_time: string;
  }
  interface BuildStatus {
    build: string;
    branch: string;
    commit: string;
    subject: string;
    time: string;
    order: string;
    verdict: string;
    summary: string;
    comparison: { head: string; base_branch: string };
  }
  interface Commit {
    hash: string;
    subject: string;
    time?: string;
  }

  interface Difference {
    matches: boolean;
    actual_type: string;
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
    type: string;
    element_type: string;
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

  // What each method answers.
  interface Answers {
    ListRuns: {
      runs: Run[];
      next_page_token: string;
      newer_page_token: string;
      wrong_output_ids: string[];
      warnings: string[];
    };
    CountRuns: { run_count: number };
    ListBuilds: { builds: BuildStatus[]; build_count: number; branches: string[] };
    ListCommits: { commits: Commit[]; truncated: boolean };
    ListRegressions: { regressions: Regression[] };
    AcceptRegression: Regression;
    RetireDevices: { devices: string[] };
    GetPolicy: { text: string; set_time?: string };
    ListLabelValues: { values: string[] };
    GetRun: RunReport;
    Compare: CompareResponse;
    GetTrend: { series: TrendSeries[]; metrics: string[]; warnings: string[] };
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
