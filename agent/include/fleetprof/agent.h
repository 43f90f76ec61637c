// Reports an app's profiles to a fleetprof server.
//
//   fleetprof::agent::Agent agent;  // Off unless the environment turns it on.
//   fleetprof::agent::Sampler sampler(agent, tracer, {{{"model", "mv2"}}});
//   for (const Input& input : inputs) {
//     const auto inference = sampler.Begin();
//     module.forward(input);
//   }
//
// Or, with ExecuTorch's own generator: agent.Submit(etdump_gen).
//
// Link fleetprof::agent to upload from the app, or fleetprof::agent_spool_only
// to leave that to `fleetprof-agent drain`. This header needs C++17.
// docs/reference/agent.md has more.

#ifndef FLEETPROF_AGENT_H_
#define FLEETPROF_AGENT_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fleetprof/tracer.h"

namespace fleetprof::agent {

// model, method, build, branch, device, device_type, backend and any others.
using Labels = std::map<std::string, std::string>;

// A monotonic clock for a tracer. Runs timed with it need not declare a unit.
uint64_t Nanoseconds();

struct Options {
  // The defaults, changed by the variables named below.
  static Options FromEnvironment();

  // With neither a server nor a spool the agent is off. With only a server,
  // runs wait in ~/.local/state/fleetprof/spool, which the next launch or
  // `fleetprof-agent drain` sends.
  std::string server;  // FLEETPROF_SERVER: HOST:PORT[,HOST:PORT...].
  std::string token;   // FLEETPROF_TOKEN.
  std::string spool;   // FLEETPROF_SPOOL: a folder, made if it is missing.

  // For every run. FLEETPROF_LABELS: "model=mv2,build=41". `device` and
  // `device_type` default to the host's name and model.
  Labels labels;
  // FLEETPROF_LAUNCH_ID. Default: one random id for each process.
  std::string launch_id;
  // A Sampler traces one inference in this many; 0 is none.
  // FLEETPROF_TRACE_EVERY.
  uint32_t trace_every = 10;

  // Past either limit, new runs are dropped and counted. An empty queue takes
  // one run of any size.
  uint64_t max_spool_bytes = uint64_t{1} << 30;  // FLEETPROF_MAX_SPOOL.
  size_t max_queue_bytes = size_t{32} << 20;
  // How long the destructor waits for what is left.
  std::chrono::milliseconds exit_timeout{2000};
  // Where conditions are read; empty for nowhere. FLEETPROF_SYSFS.
  std::string sysfs = "/sys";
  // Told of drops and upload trouble, from a background thread, while the agent
  // lives. Default: a line on standard error.
  std::function<void(const std::string&)> warn;
};

// The numbers of these enumerations are those of the API.
enum class TimeUnit : uint8_t {
  kUnknown = 0,
  kNanoseconds = 1,
  kMicroseconds = 2,
  kMilliseconds = 3,
  kSeconds = 4,
  kCycles = 5,
};

enum class TracingLevel : uint8_t {
  kUnknown = 0,
  kNone = 1,
  kMethod = 2,
  kOperators = 3,
  kOutputs = 4,
  kIntermediates = 5,
};

enum class Check : uint8_t { kNotChecked = 0, kPassed = 1, kFailed = 2 };

enum class FileKind : uint8_t {
  kProgram = 1,
  kBundle = 2,
  kEtRecord = 3,
  kDebugBuffer = 4,
  kVelaDatabase = 5,
  kModule = 6,
};

// How a load or an inference ended.
struct Outcome {
  bool failed = false;
  std::string reason = {};  // Why it failed, or how its outputs differed.
  Check check = Check::kNotChecked;  // Of its outputs against expected ones.
};

// What is known of one load or inference of a run.
struct Block {
  uint32_t index = 0;  // Its position in the dump or the list of times.
  std::optional<uint64_t> inference_index = {};  // Among its method's.
  std::optional<Outcome> outcome = {};
  std::optional<int32_t> test_case = {};
  std::string method = {};
};

// A file that goes with one run. The server stores equal files once.
struct File {
  FileKind kind = FileKind::kDebugBuffer;
  std::string name = {};
  const void* data = nullptr;  // Copied by Submit.
  size_t size = 0;
};

enum class Better : uint8_t { kLower, kHigher };

// Something that the app measured itself. docs/reference/measuring.md has the
// names that fleetprof knows; any other is the app's own.
struct Metric {
  std::string name = {};
  std::vector<double> values = {};
  std::string unit = {};           // "ms", "MiB", "tokens/s" or any other.
  Better better = Better::kLower;  // For a metric of the app's own.
  std::string method = {};         // Default: it is about the whole launch.
};

// What a buffer does not say about itself. All of it is optional.
struct RunInfo {
  Labels labels = {};  // On top of the agent's.
  TimeUnit time_unit = TimeUnit::kUnknown;
  double clock_hz = 0;        // Turns cycles into time.
  uint32_t counter_bits = 0;  // Where the clock wraps, if not at 64.
  TracingLevel tracing_level = TracingLevel::kUnknown;
  std::string program_sha256 = {};  // Of the .pte, in hexadecimal.
  std::optional<std::chrono::system_clock::time_point> build_time = {};
  // How many of a method's first inferences are warm-up. Default: 1.
  std::optional<uint32_t> warmup_count = {};
  // How many inferences the launch made before. Default: those submitted.
  std::optional<uint64_t> first_inference_index = {};
  std::optional<int32_t> test_case = {};  // For blocks that name none.
  std::optional<Outcome> outcome = {};    // Likewise.
  std::vector<Block> blocks = {};
  std::vector<File> files = {};
  // The process's `peak_memory` is added to these.
  std::vector<Metric> metrics = {};
};

struct FlushResult {
  // Whether nothing is left to do: the server has answered for every run or,
  // if this agent does not upload, the spool has been offered every run.
  bool done = true;
  uint64_t queued = 0;   // Runs still only in memory.
  uint64_t spooled = 0;  // Runs safe on disk and not yet on the server.
  uint64_t dropped = 0;  // Runs lost since the agent was made.
  uint64_t refused = 0;  // Runs set aside in the spool since then.
  std::string problem;   // Why it is not done.
};

namespace internal {
class Core;
}  // namespace internal

// Make one for the process. Safe to call from any thread. Only Flush and the
// destructor wait for the disk or the network, and nothing throws. A run is
// lost if the process dies in the moment before a background thread has spooled
// it. In the child of a fork the agent is off.
class Agent {
 public:
  // Keeps the agent away from the disk and the network while it lives.
  class Hold {
   public:
    Hold(Hold&& other) noexcept : core_(std::exchange(other.core_, nullptr)) {}
    Hold& operator=(Hold&& other) = delete;
    ~Hold();

   private:
    friend class Agent;
    explicit Hold(std::shared_ptr<internal::Core> core);
    std::shared_ptr<internal::Core> core_;
  };

  explicit Agent(Options options = Options::FromEnvironment());
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

  // If not, leave tracing off; every call here then returns at once.
  bool enabled() const;

  // Each of these queues a copy of one run, and says whether it did.

  // A finalized buffer, in any format that the server reads.
  bool Submit(const void* data, size_t size, const RunInfo& info = {});
  // Finalizes the tracer, takes its dump and debug buffer, and resets it.
  bool Submit(tracer::Tracer& tracer, const RunInfo& info = {});
  // Takes the dump of an executorch::etdump::ETDumpGen, and frees it unless the
  // generator works in a static buffer. Call it once for each dump.
  template <typename Generator,
            typename = decltype(std::declval<Generator&>().get_etdump_data())>
  bool Submit(Generator& generator, const RunInfo& info = {}) {
    const auto dump = generator.get_etdump_data();
    const bool queued = Submit(dump.buf, dump.size, info);
    if (!generator.is_static_etdump()) std::free(dump.buf);
    return queued;
  }
  // The durations of inferences that ran with tracing off, in order.
  bool SubmitTimes(const std::vector<uint64_t>& nanoseconds,
                   const RunInfo& info = {});
  // A metric with no dump: ReportMetric({"decode_rate", {24.1}, "tokens/s"}).
  bool ReportMetric(const Metric& metric, const RunInfo& info = {});
  // A load or an inference that failed and left no dump.
  bool ReportFailure(std::string_view reason, const RunInfo& info = {});

  // For the length of a measurement. Runs wait in memory, unless the queue gets
  // half full. Holds may overlap, and Flush overrides them.
  [[nodiscard]] Hold HoldUploads();

  // Waits for all runs submitted so far, and those of earlier launches.
  FlushResult Flush(std::chrono::steady_clock::time_point deadline);
  FlushResult Flush(std::chrono::milliseconds timeout);

 private:
  friend class Sampler;
  std::shared_ptr<internal::Core> core_;  // Null if the agent is off.
};

// Traces a method's first inference and then one in Options::trace_every, times
// the rest with the tracer paused, and submits both kinds in batches. If the
// agent is off, the tracer stays paused.
//
// Not thread-safe. Make one for each loaded method, with a tracer of its own,
// and keep it as long as the method: its first inference counts as the cold
// one. The agent and the tracer must outlive it.
class Sampler {
 public:
  // One execution of the method, which ends with the scope.
  class Inference {
   public:
    Inference(const Inference&) = delete;
    Inference& operator=(const Inference&) = delete;
    ~Inference() {
      if (sampler_ != nullptr) sampler_->End();
    }

    bool traced() const { return sampler_ != nullptr && sampler_->tracing_; }
    // Keeps it out of the timings and reports it.
    void Fail(std::string_view reason) const {
      if (sampler_ != nullptr) sampler_->Fail(reason);
    }

   private:
    friend class Sampler;
    explicit Inference(Sampler* sampler) : sampler_(sampler) {}
    Sampler* sampler_;
  };

  Sampler(Agent& agent, tracer::Tracer& tracer, RunInfo info = {});
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() { Submit(); }

  [[nodiscard]] Inference Begin() {
    return Inference(enabled_ && Start() ? this : nullptr);
  }

  // Submits what has gathered. That also happens at the end of an inference
  // when a batch is full or ten seconds old, or the inference failed.
  void Submit();

 private:
  bool Start();
  void End();
  void Fail(std::string_view reason);
  void Record(uint64_t end_ns);
  void SubmitTraced();
  void SubmitUntraced();

  Agent& agent_;
  tracer::Tracer& tracer_;
  bool enabled_;
  uint32_t trace_every_ = 0;
  uint32_t until_traced_ = 0;
  uint64_t next_index_ = 0;
  uint64_t batch_start_ns_ = 0;  // 0 while nothing has gathered.

  // The inference in progress.
  bool running_ = false;
  bool tracing_ = false;
  uint32_t blocks_before_ = 0;
  size_t free_before_ = 0;
  uint64_t start_ns_ = 0;
  std::optional<Outcome> failure_;

  RunInfo traced_;
  RunInfo untraced_;
  std::vector<uint64_t> times_;
  uint64_t next_untraced_index_ = 0;
};

}  // namespace fleetprof::agent

#endif  // FLEETPROF_AGENT_H_
