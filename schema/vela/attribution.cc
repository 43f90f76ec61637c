#include "schema/vela/attribution.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

// The database lists only compute commands. After the last of them come waits,
// a stop and perhaps a few DMA transfers.
constexpr uint32_t kMaxTrailingBytes = 256;

constexpr uint64_t kUnplaced = std::numeric_limits<uint64_t>::max();

uint32_t FurthestOffset(const NpuJob& job) {
  uint32_t end = 0;
  for (const StreamPosition& at : job.positions) end = std::max(end, at.offset);
  return end;
}

// A simulator stops on nearly every boundary of the stream that it runs.
bool MissesBoundaries(const StreamTimes& times) {
  constexpr size_t kEnoughToJudge = 3;
  return times.finished_groups >= kEnoughToJudge &&
         2 * times.exact_boundaries < times.finished_groups;
}

// The operators of each stream, in the model's order. Those that no stream
// computes (fused, removed or left to the CPU) go with the first.
std::vector<std::vector<int32_t>> ListSources(const VelaDatabase& database) {
  std::vector<std::vector<int32_t>> lists(database.streams.size());
  std::vector<bool> computed(database.operators.size());
  for (size_t i = 0; i < lists.size(); ++i) {
    for (const CommandGroup& group : database.streams[i]) {
      if (group.source < 0) continue;
      lists[i].push_back(group.source);
      computed[group.source] = true;
    }
  }
  for (int32_t source = 0; source < std::ssize(computed); ++source) {
    if (!computed[source]) lists.front().push_back(source);
  }
  for (std::vector<int32_t>& list : lists) {
    std::sort(list.begin(), list.end());
    list.erase(std::unique(list.begin(), list.end()), list.end());
  }
  return lists;
}

}  // namespace

StreamTimes TimeGroups(const CommandStream& stream, const NpuJob& job) {
  StreamTimes result;
  uint64_t previous = job.start;
  auto open = stream.begin();
  for (const StreamPosition& at : job.positions) {
    if (open == stream.end()) break;
    if (at.offset < open->boundary) continue;
    const uint64_t end = at.cycle > previous ? at.cycle - 1 : previous;
    result.times.push_back(
        {static_cast<uint32_t>(open - stream.begin()), end - previous});
    previous = end;
    open = std::partition_point(open, stream.end(),
                                [&at](const CommandGroup& group) {
                                  return group.boundary <= at.offset;
                                });
    if (std::prev(open)->boundary == at.offset) ++result.exact_boundaries;
  }
  result.finished_groups = open - stream.begin();
  return result;
}

OperatorAttribution::OperatorAttribution(VelaDatabase database,
                                         uint64_t sample_cycles,
                                         TraceBuilder* builder)
    : database_(std::move(database)),
      sample_cycles_(sample_cycles),
      builder_(*builder),
      sources_(ListSources(database_)),
      keys_(database_.operators.size(), -1),
      cycles_(keys_.size()),
      starts_(keys_.size()) {}

JobResult OperatorAttribution::AddJob(const NpuJob& job, uint64_t shift) {
  const uint32_t end = FurthestOffset(job);
  const size_t chosen = ChooseStream(end);
  const CommandStream& stream = database_.streams[chosen];
  const StreamTimes times = TimeGroups(stream, job);
  if (std::string misfit = Misfit(stream, job, end, times); !misfit.empty()) {
    if (misfit_jobs_++ == 0) first_misfit_ = std::move(misfit);
    return {};
  }
  next_stream_ = (chosen + 1) % database_.streams.size();
  inexact_ |= sample_cycles_ == 0 && MissesBoundaries(times);
  AddSpans(chosen, times, job.start + shift);

  JobResult result = {.fits = true,
                      .finished = times.finished_groups == stream.size()};
  for (const GroupTime& time : times.times) result.cycles += time.cycles;
  if (database_.streams.size() > 1) {
    result.method = absl::StrCat("stream ", chosen + 1);
  }
  if (result.finished) {
    ++fitting_jobs_;
  } else if (unfinished_jobs_++ == 0) {
    first_unfinished_ =
        absl::StrCat("at byte ", end, " of ", stream.back().boundary, ", with ",
                     stream.size() - times.finished_groups, " of ",
                     Counted(stream.size(), "operation"), " unfinished");
  }
  return result;
}

absl::Status OperatorAttribution::Finish() {
  // The start of any job fits nearly any stream, so it proves nothing.
  if (misfit_jobs_ > 0 && fitting_jobs_ == 0) {
    return Invalid(database_.file_name, " (compiled from \"", database_.model,
                   "\") is the Vela database of another model or another "
                   "compilation: ",
                   first_misfit_,
                   "; attach the one that was written with the model that ran");
  }
  std::vector<std::string>& warnings = builder_.trace().warnings;
  if (misfit_jobs_ > 0) {
    warnings.push_back(absl::StrCat(
        Counted(misfit_jobs_, "NPU job"), " ran another model than that of ",
        database_.file_name, " and got no operators: ", first_misfit_));
  }
  if (unfinished_jobs_ > 0) {
    warnings.push_back(absl::StrCat(
        Counted(unfinished_jobs_, "NPU job"), " stopped early, ",
        unfinished_jobs_ > 1 ? "the first " : "", first_unfinished_,
        " and counted as 0 cycles; unless the recording was interrupted, ",
        database_.file_name, " is from another model"));
  }
  if (inexact_) {
    warnings.push_back(absl::StrCat(
        "the trace skips most of the operations in ", database_.file_name,
        "; it is coarse, or the database is from another model"));
  }
  if (sample_cycles_ > 0 && fitting_jobs_ > 0) {
    warnings.push_back(absl::StrCat(
        "operators come from samples about ",
        FormatCount(static_cast<double>(sample_cycles_)),
        " cycles apart; a shorter operator's cycles can go to its neighbour"));
  }
  return absl::OkStatus();
}

// The stream that ends closest before `end`. Streams run in turn, which settles
// ties and gives the stream of a job that stopped early.
size_t OperatorAttribution::ChooseStream(uint32_t end) const {
  const size_t count = database_.streams.size();
  size_t chosen = next_stream_;
  uint32_t least = kMaxTrailingBytes + 1;
  for (size_t i = 0; i < count; ++i) {
    const size_t candidate = (next_stream_ + i) % count;
    const uint32_t boundary = database_.streams[candidate].back().boundary;
    if (boundary > end || end - boundary >= least) continue;
    least = end - boundary;
    chosen = candidate;
  }
  return chosen;
}

std::string OperatorAttribution::Misfit(const CommandStream& stream,
                                        const NpuJob& job, uint32_t end,
                                        const StreamTimes& times) const {
  const uint32_t length = stream.back().boundary;
  if (end < length ? job.ended : end - length > kMaxTrailingBytes) {
    return absl::StrCat("the NPU read ", end,
                        " bytes of commands, but the database describes ",
                        length);
  }
  if (sample_cycles_ == 0 && end != length && MissesBoundaries(times)) {
    return absl::StrCat("only ", times.exact_boundaries, " of the database's ",
                        "first ", times.finished_groups,
                        " operations are where the NPU found one");
  }
  return "";
}

void OperatorAttribution::AddSpans(size_t stream, const StreamTimes& times,
                                   uint64_t start) {
  const CommandStream& groups = database_.streams[stream];
  for (const int32_t source : sources_[stream]) {
    cycles_[source] = 0;
    starts_[source] = kUnplaced;
  }
  for (const GroupTime& time : times.times) {
    const int32_t source = groups[time.group].source;
    if (source >= 0) cycles_[source] += time.cycles;
  }
  uint64_t cursor = start;
  for (const GroupTime& time : times.times) {
    const int32_t source = groups[time.group].source;
    if (source < 0) {
      cursor += time.cycles;
    } else if (starts_[source] == kUnplaced) {
      starts_[source] = std::exchange(cursor, cursor + cycles_[source]);
    }
  }
  cursor = start;
  for (const int32_t source : sources_[stream]) {
    if (starts_[source] != kUnplaced) cursor = starts_[source];
    builder_.AddSpan({.key = KeyOf(source), .parent = 0}, cursor,
                     cycles_[source]);
    cursor += cycles_[source];
  }
}

uint32_t OperatorAttribution::KeyOf(int32_t source) {
  if (keys_[source] >= 0) return keys_[source];
  const SourceOperator& op = database_.operators[source];
  // A power of two, so that runs sampled at one rate have one layout.
  const uint64_t resolution = std::bit_floor(
      std::min<uint64_t>(sample_cycles_, std::numeric_limits<uint32_t>::max()));
  EventKey key = {.name = op.type,
                  .role = Role::kOperator,
                  .resolution = static_cast<uint32_t>(resolution),
                  .backend = kEthosBackend};
  const int32_t instruction = database_.has_ext_keys ? op.ext_key : op.id;
  if (instruction >= 0) {
    key.chain = 0;
    key.instruction = instruction;
  } else {
    key.name = absl::StrCat(op.type, " (source ", op.id, ")");
    key.type = op.type;
  }
  keys_[source] = builder_.Intern(std::move(key));
  return keys_[source];
}

}  // namespace fleetprof
