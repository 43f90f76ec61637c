#include "agent/library/core.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <utility>

#include "agent/spool/encoding.h"
#include "agent/spool/user_folder.h"

namespace fleetprof::agent::internal {
namespace {

using std::chrono::steady_clock;

constexpr size_t kSpareBuffers = 4;
constexpr size_t kRunOverheadBytes = 1024;
constexpr char kNoCourier[] =
    "uploads cannot start: the app is out of memory or threads";
// A reading this fresh serves again; one this old says nothing about a run.
constexpr auto kFreshConditions = std::chrono::milliseconds(100);
constexpr auto kStaleConditions = std::chrono::minutes(10);
constexpr auto kLongestWait = std::chrono::hours(24 * 365);

std::atomic<uint32_t> forks = 0;

uint32_t ForkGeneration() {
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

std::string ProcessLaunchId() {
  static const auto* const kRandom = new std::string(spool::RandomHex(24));
  return *kRandom + "-" + std::to_string(getpid());
}

// Threads that start meanwhile take none of the app's signals.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_ = {};
};

// Waking this thread, or one that it starts, then never preempts the app's.
void GiveWayToTheApp() {
#ifdef SCHED_BATCH
  const sched_param priority = {};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &priority);
#endif
}

// Unlike getrusage, it does not count what the parent had before the exec.
std::optional<double> OwnPeakMemory() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    double kibibytes = 0;
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  return std::nullopt;
}

void Print(std::string line) {
  std::replace_if(
      line.begin(), line.end(),
      [](char letter) { return static_cast<uint8_t>(letter) < ' '; }, ' ');
  std::fprintf(stderr, "fleetprof: %s\n", line.c_str());
}

}  // namespace

void Warn(const Options& options, const std::string& text) noexcept {
  try {
    options.warn ? options.warn(text) : Print(text);
  } catch (...) {
    std::fputs("fleetprof: a warning could not be delivered\n", stderr);
  }
}

Core::Core(Options options, CourierFactory make_courier)
    : options_(std::move(options)),
      make_courier_(options_.server.empty() ? nullptr : make_courier),
      fork_generation_(ForkGeneration()) {
  if (options_.launch_id.empty()) options_.launch_id = ProcessLaunchId();
  spare_buffers_.resize(kSpareBuffers);
  if (!options_.warn) return;
  // The thread may outlive the agent, and what the app's function refers to.
  options_.warn = [this,
                   warn = std::move(options_.warn)](const std::string& text) {
    const std::shared_lock lock(warning_);
    agent_is_gone_ ? Print(text) : warn(text);
  };
}

Core::Time Core::After(std::chrono::milliseconds timeout) {
  return steady_clock::now() +
         std::clamp<std::chrono::milliseconds>(timeout, {}, kLongestWait);
}

std::shared_ptr<Core> Core::Start(Options options,
                                  CourierFactory make_courier) noexcept {
  if (options.spool.empty() && options.server.empty()) return nullptr;
  try {
    if (options.spool.empty() && make_courier == nullptr) {
      Warn(options,
           "profiling is off: this app cannot upload, so set FLEETPROF_SPOOL");
      return nullptr;
    }
    // The app may change its working folder later.
    if (!options.spool.empty()) {
      options.spool = std::filesystem::absolute(options.spool);
    }
    auto core = std::make_shared<Core>(std::move(options), make_courier);
    const SignalsBlocked blocked;
    core->thread_ = std::thread([core] { core->Work(); });
    return core;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fleetprof: profiling is off: %s\n", error.what());
    return nullptr;
  }
}

bool Core::alive() const {
  return forks.load(std::memory_order_relaxed) == fork_generation_;
}

bool Core::Admit(size_t bytes, const RunInfo& info, QueuedRun* run) {
  run->cost = bytes + kRunOverheadBytes + info.blocks.size() * sizeof(Block);
  for (const File& file : info.files) run->cost += file.size;
  for (const Metric& metric : info.metrics) {
    run->cost += metric.values.size() * sizeof(double);
  }
  run->submitted = std::chrono::system_clock::now();
  const std::lock_guard lock(mutex_);
  if (queue_bytes_ > 0 && queue_bytes_ + run->cost > options_.max_queue_bytes) {
    ++dropped_;
    ++untallied_drops_;
    return false;
  }
  queue_bytes_ += run->cost;
  if (steady_clock::now() - conditions_time_ < kStaleConditions) {
    run->before = conditions_;
  }
  // A small run would keep a large buffer out of the queue's account.
  for (std::string& spare : spare_buffers_) {
    if (spare.capacity() / 2 > run->cost) continue;
    if (spare.capacity() > run->bytes.capacity()) run->bytes.swap(spare);
  }
  return true;
}

void Core::Push(std::string_view payload, QueuedRun* run) {
  size_t size = payload.size();
  for (const File& file : run->info.files) size += file.size;
  run->bytes.clear();
  run->bytes.reserve(size);
  run->bytes += payload;
  run->payload_size = payload.size();
  for (const File& file : run->info.files) {
    run->bytes.append(static_cast<const char*>(file.data), file.size);
  }
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(*run));
    ++pushed_;
    wants_conditions_ = true;
  }
  work_.notify_one();
}

void Core::Abandon(const QueuedRun& run) {
  const std::lock_guard lock(mutex_);
  queue_bytes_ -= run.cost;
  ++dropped_;
  ++untallied_drops_;
}

void Core::CountDropped() { Abandon(QueuedRun()); }

void Core::MarkStart() {
  {
    const std::lock_guard lock(mutex_);
    if (steady_clock::now() - conditions_time_ < kFreshConditions) return;
    wants_conditions_ = true;
  }
  work_.notify_one();
}

void Core::AddHold(int change) {
  const std::lock_guard lock(mutex_);
  holds_ += change;
  PassOnHold();
}

void Core::PassOnHold() {
  if (courier_ != nullptr) courier_->SetHeld(Held());
  if (!Held()) work_.notify_one();
}

bool Core::MayWrite() const {
  if (queue_.empty() && untallied_drops_ == 0) return false;
  return !Held() || queue_bytes_ > options_.max_queue_bytes / 2;
}

FlushResult Core::Flush(Time deadline, bool persistent) {
  std::unique_lock lock(mutex_);
  ++flushing_;
  PassOnHold();
  const uint64_t goal = pushed_;
  const uint64_t drops = dropped_;
  FlushResult result;
  result.done = progress_.wait_until(lock, deadline, [&] {
    return started_ && finished_ >= goal &&
           dropped_ - untallied_drops_ >= drops;
  });
  const std::shared_ptr<Courier> courier = courier_;
  if (!result.done) {
    result.problem = "the spool's disk did not answer in time";
  } else if (!spool_problem_.empty()) {
    result.problem = spool_problem_;
  } else if (courier != nullptr) {
    lock.unlock();
    result.problem = courier->Flush(deadline, persistent);
    lock.lock();
  } else if (make_courier_ != nullptr) {
    result.problem = kNoCourier;
  }
  --flushing_;
  PassOnHold();

  const Courier::Counts counts =
      courier == nullptr ? Courier::Counts() : courier->counts();
  result.done = result.problem.empty();
  result.queued = pushed_ - finished_;
  result.dropped = dropped_;
  result.refused = counts.refused;
  if (courier == nullptr || !result.done) {
    result.spooled =
        ever_spooled_ - std::min(ever_spooled_, counts.sent + counts.refused);
  }
  return result;
}

void Core::Stop() {
  const FlushResult left =
      Flush(After(options_.exit_timeout), /*persistent=*/false);
  if (left.queued > 0) {
    Warn(options_,
         "runs not yet spooled at exit: " + std::to_string(left.queued));
  }
  std::unique_lock lock(mutex_);
  stopping_ = true;
  PassOnHold();
  const bool stopped = progress_.wait_for(lock, std::chrono::seconds(1),
                                          [this] { return stopped_; });
  lock.unlock();
  {
    const std::lock_guard gone(warning_);
    agent_is_gone_ = true;
  }
  stopped ? thread_.join() : thread_.detach();
}

void Core::Work() {
  GiveWayToTheApp();
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    try {
      Step(lock);
    } catch (const std::exception& error) {
      // Out of memory or threads. The pause keeps this from spinning.
      if (lock.owns_lock()) lock.unlock();
      std::fprintf(stderr, "fleetprof: %s\n", error.what());
      std::this_thread::sleep_for(std::chrono::seconds(1));
      lock.lock();
      started_ = true;
      stopped_ = stopping_;
    }
    progress_.notify_all();
  }
}

void Core::Step(std::unique_lock<std::mutex>& lock) {
  work_.wait(lock, [this] {
    return wants_conditions_ || !started_ || MayWrite() || stopping_;
  });
  if (wants_conditions_) ReadConditions(lock);
  if (!started_) Begin(lock);
  if (MayWrite() && !queue_.empty()) WriteOldest(lock);
  if (MayWrite() && untallied_drops_ > 0) TallyDrops(lock);
  if (stopping_ && !MayWrite()) {
    std::shared_ptr<Courier> courier = std::move(courier_);
    lock.unlock();
    courier.reset();
    SayWhatWaits();
    lock.lock();
    stopped_ = true;
  }
}

void Core::Begin(std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  options_.labels.emplace("device", device::HostName());
  options_.labels.emplace("device_type", device::HostModel(options_.sysfs));
  if (const spool::Error error = OpenSpool()) {
    last_error_ = error.code;
    Warn(options_, "runs will be dropped: " + error.message);
  } else {
    StartCourier();
  }
  lock.lock();
  started_ = true;
}

void Core::WriteOldest(std::unique_lock<std::mutex>& lock) {
  // It may have come while the conditions were being read, or the spool opened.
  if (queue_.front().after == nullptr) ReadConditions(lock);
  QueuedRun run = std::move(queue_.front());
  queue_.pop_front();
  lock.unlock();
  const bool written = Write(&run);
  lock.lock();
  ++finished_;
  queue_bytes_ -= run.cost;
  dropped_ += written ? 0 : 1;
  untallied_drops_ += written ? 0 : 1;
  if (run.bytes.capacity() <= options_.max_queue_bytes / kSpareBuffers) {
    std::min_element(spare_buffers_.begin(), spare_buffers_.end(),
                     [](const auto& a, const auto& b) {
                       return a.capacity() < b.capacity();
                     })
        ->swap(run.bytes);
  }
  lock.unlock();
  std::string().swap(run.bytes);  // Freeing a large buffer takes a while.
  lock.lock();
}

void Core::TallyDrops(std::unique_lock<std::mutex>& lock) {
  const uint64_t drops = untallied_drops_;
  lock.unlock();
  if (spool_ != nullptr) (void)spool_->CountDropped(drops);
  if (last_error_ == 0 && !std::exchange(said_queue_is_full_, true)) {
    Warn(options_, "runs are dropped: there is no room for them in memory");
  }
  lock.lock();
  untallied_drops_ -= drops;
}

// The reading is "after" for the runs that wait for one, and "before" for those
// that come next.
void Core::ReadConditions(std::unique_lock<std::mutex>& lock) {
  wants_conditions_ = false;
  if (options_.sysfs.empty()) return;
  const bool first = conditions_ == nullptr;
  if (first || steady_clock::now() - conditions_time_ >= kFreshConditions) {
    lock.unlock();
    auto reading = std::make_shared<const device::Conditions>(
        device::ReadConditions(options_.sysfs));
    lock.lock();
    conditions_ = std::move(reading);
    conditions_time_ = steady_clock::now();
  }
  for (auto run = queue_.rbegin(); run != queue_.rend() && !run->after; ++run) {
    run->after = conditions_;
    if (first) run->before = conditions_;
  }
}

spool::Error Core::OpenSpool() {
  if (spool_ != nullptr) return {};
  spool::Options where = {
      .folder = options_.spool,
      .max_bytes = options_.max_spool_bytes,
      .warn = [this](const std::string& text) { Warn(options_, text); }};
  spool::Error error;
  if (where.folder.empty()) error = spool::FindDefaultSpool(&where.folder);
  if (!error) error = spool::Spool::Open(std::move(where), &spool_);
  if (!error) NoteSpoolDepth();
  const std::lock_guard lock(mutex_);
  spool_problem_ = error.message;
  return error;
}

// If it fails, runs are still spooled, and each brings another try.
void Core::StartCourier() try {
  if (make_courier_ == nullptr || courier_ != nullptr) return;
  std::shared_ptr<Courier> courier = make_courier_(options_, spool_.get());
  const std::lock_guard lock(mutex_);
  courier_ = std::move(courier);
  PassOnHold();
} catch (const std::exception&) {
  if (!std::exchange(said_no_courier_, true)) Warn(options_, kNoCourier);
}

bool Core::Write(QueuedRun* run) try {
  numbering_.Apply(options_.labels, run);
  if (const std::optional<double> bytes = OwnPeakMemory()) {
    run->info.metrics.push_back({"peak_memory", {*bytes}, "bytes"});
  }
  const std::string description =
      Describe(*run, spool::RandomHex(32), options_.labels, options_.launch_id);
  const std::string_view bytes = run->bytes;
  const spool::NewRun entry = {.description = description,
                               .payload = bytes.substr(0, run->payload_size),
                               .enclosed = {bytes.substr(run->payload_size)}};
  spool::Error error = OpenSpool();
  // If the user's folder was deleted, it must come back private.
  if (std::string folder; !error && options_.spool.empty() &&
                          access(spool_->folder().c_str(), F_OK) != 0) {
    error = spool::FindDefaultSpool(&folder);
  }
  // A full spool takes nothing until it is drained.
  if (!error) StartCourier();
  if (!error) error = spool_->Append(entry);
  if (std::exchange(last_error_, error.code) != error.code && error) {
    Warn(options_, "runs are dropped: " + error.message);
  }
  if (error) return false;
  NoteSpoolDepth();
  return true;
} catch (const std::exception&) {
  return false;
}

// Flush reports from this, so that it need not wait for the spool's lock.
void Core::NoteSpoolDepth() {
  spool::Usage usage;
  const bool known = !spool_->GetUsage(&usage);
  const std::lock_guard lock(mutex_);
  if (known) ever_spooled_ = usage.runs;
  if (courier_ == nullptr) return;
  const Courier::Counts counts = courier_->counts();
  if (known) ever_spooled_ += counts.sent + counts.refused;
  courier_->Wake();
}

// The user has not named this spool, and so may not know of it.
void Core::SayWhatWaits() {
  spool::Usage usage;
  if (options_.spool.empty() && spool_ != nullptr &&
      !spool_->GetUsage(&usage) && usage.runs > 0) {
    Warn(options_, "runs wait in " + spool_->folder() +
                       " for the next launch, or for: fleetprof-agent drain");
  }
}

}  // namespace fleetprof::agent::internal
