#include "server/ingest/known_dumps.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "base/limits.h"
#include "base/status.h"
#include "schema/etdump/raw_span.h"
#include "schema/skeleton/skeleton.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxDumpBytes = 8 * kMiB;
constexpr size_t kMaxDumpsOfOneSize = 32;

// Only a dump that holds nothing but spans, and that the reader did not have
// to repair.
bool CanBeLearnt(const LoadedRun& loaded, const EncodedRun& encoded) {
  const Trace& trace = loaded.trace;
  return trace.format == "etdump" && !encoded.skeleton.data.empty() &&
         trace.warnings.empty() && trace.values.empty() &&
         trace.metadata.empty() && trace.allocators.empty() &&
         trace.dropped_events == 0 &&
         trace.starts.size() * 2 * kStampBytes <= loaded.payload.size() &&
         loaded.payload.size() <= kMaxDumpBytes;
}

// Whether the reader would find that the clock made a whole turn in some span.
// That shows in the lengths of the spans in it, and not in their order.
bool HidesATurn(const Trace& trace, const v1::Context& context) {
  const etdump::TickCounter counter(context.clock().counter_bits());
  const Layout& layout = *trace.layout;
  std::vector<uint64_t> inside;
  etdump::RawSpan span;
  for (const Block& block : layout.blocks) {
    const Shape& shape = layout.shapes[block.shape];
    inside.assign(shape.size(), 0);
    for (size_t i = 0; i < shape.size(); ++i) {
      const uint64_t length = trace.durations[block.first_span + i];
      span.start = trace.starts[block.first_span + i];
      span.end = span.start + length;
      if (!counter.Holds(span)) continue;
      if (counter.Length(span, inside[i]) != length) return true;
      if (shape[i].parent >= 0 && layout.keys[shape[i].key].on_host) {
        inside[shape[i].parent] += length;
      }
    }
  }
  return false;
}

}  // namespace

struct KnownDumps::Dump {
  Dump(const LoadedRun& loaded, const EncodedRun& encoded)
      : size(loaded.payload.size()),
        index(loaded.index),
        offsets(loaded.trace.time_offsets),
        layout(encoded.layout),
        skeleton(encoded.skeleton),
        places(OffsetsOf(offsets)),
        gaps(places) {
    places.push_back(0);
    std::erase(gaps, 0);
    std::ranges::sort(gaps);

    const auto stamps = ReadStamps(loaded.payload.view(), places);
    order.resize(stamps.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](uint32_t i) { return stamps[i]; });
    for (size_t i = 1; i < order.size(); ++i) {
      ties.push_back(stamps[order[i]] == stamps[order[i - 1]] ? 1 : 0);
    }
  }

  bool IsSkeletonOf(absl::string_view payload) const {
    size_t from = 0;
    const auto same_up_to = [&](size_t end) {
      return end <= from ||
             std::memcmp(&payload[from], &skeleton.data.view()[from],
                         end - from) == 0;
    };
    for (const uint32_t gap : gaps) {
      if (!same_up_to(gap)) return false;
      from = gap + kStampBytes;
    }
    return same_up_to(size);
  }

  bool HasOrderOf(const std::vector<uint64_t>& stamps) const {
    for (size_t i = 1; i < order.size(); ++i) {
      const uint64_t before = stamps[order[i - 1]];
      const uint64_t stamp = stamps[order[i]];
      if (ties[i - 1] != 0 ? stamp != before : stamp <= before) return false;
    }
    return true;
  }

  Trace TraceWith(const std::vector<uint64_t>& stamps) const {
    Trace trace = {
        .format = "etdump", .layout = index->layout, .time_offsets = offsets};
    trace.starts.resize(offsets.size());
    trace.durations.resize(offsets.size());
    for (size_t i = 0; i < offsets.size(); ++i) {
      trace.starts[i] = stamps[2 * i];
      trace.durations[i] = stamps[2 * i + 1] - stamps[2 * i];
    }
    return trace;
  }

  // Roughly, with the layout and its index as they are in memory.
  size_t bytes() const {
    return 2 * skeleton.data.size() + 8 * layout.data.size() + 4 * kKiB;
  }

  size_t size;
  std::shared_ptr<const LayoutIndex> index;
  std::vector<TimeOffsets> offsets;
  SharedPart layout;
  SharedPart skeleton;
  StampOffsets places;  // Those of `offsets`, and last one that reads as zero.
  StampOffsets gaps;    // Where the stamps are, ascending.
  std::vector<uint32_t> order;  // Positions in `places`, earliest first.
  std::vector<uint8_t> ties;    // Whether each equals the next.
};

absl::StatusOr<std::pair<LoadedRun, EncodedRun>> KnownDumps::Read(
    Submission submission) {
  const absl::string_view payload = submission.payload.view();
  const auto dump = WithSkeletonOf(payload);
  if (dump != nullptr && submission.run.inference_times_ns().empty()) {
    const std::vector<uint64_t> stamps = ReadStamps(payload, dump->places);
    Trace trace = dump->TraceWith(stamps);
    if (dump->HasOrderOf(stamps) &&
        !HidesATurn(trace, submission.run.context())) {
      misses_.Erase(dump->skeleton.sha256);
      ASSIGN_OR_RETURN(
          LoadedRun loaded,
          LoadDecodedRun(std::move(submission), std::move(trace), dump->index));
      EncodedRun encoded = EncodeRun(loaded, dump->layout, dump->skeleton);
      return std::pair(std::move(loaded), std::move(encoded));
    }
  }
  const Turnstile::Pass pass(decoders_);
  ASSIGN_OR_RETURN(LoadedRun loaded, LoadRun(std::move(submission)));
  EncodedRun encoded = EncodeRun(loaded);
  if (CanBeLearnt(loaded, encoded) &&
      IsWorthLearning(encoded.skeleton.sha256)) {
    Keep(std::make_shared<const Dump>(loaded, encoded));
  }
  return std::pair(std::move(loaded), std::move(encoded));
}

std::shared_ptr<const KnownDumps::Dump> KnownDumps::WithSkeletonOf(
    absl::string_view payload) {
  const auto candidates = by_size_.Find(absl::StrCat(payload.size()));
  if (candidates == nullptr) return nullptr;
  for (const auto& dump : *candidates) {
    if (dump->IsSkeletonOf(payload)) return dump;
  }
  return nullptr;
}

// Not at the first miss, since many skeletons never repeat, and ever more
// rarely for one whose order keeps changing.
bool KnownDumps::IsWorthLearning(const std::string& skeleton_sha256) {
  const auto before = misses_.Find(skeleton_sha256);
  const uint32_t misses = before == nullptr ? 1 : *before + 1;
  misses_.Put(skeleton_sha256, std::make_shared<uint32_t>(misses), 0);
  return misses > 1 && std::has_single_bit(misses);
}

void KnownDumps::Keep(const std::shared_ptr<const Dump>& dump) {
  std::string size = absl::StrCat(dump->size);
  const absl::MutexLock lock(&keeping_);
  Dumps dumps = {dump};
  size_t bytes = dump->bytes();
  if (const auto others = by_size_.Find(size)) {
    for (const auto& other : *others) {
      if (dumps.size() == kMaxDumpsOfOneSize ||
          bytes + other->bytes() > CacheBudget() / 2)
        break;
      if (other->skeleton.sha256 == dump->skeleton.sha256) continue;
      bytes += dumps.emplace_back(other)->bytes();
    }
  }
  by_size_.Put(std::move(size), std::make_shared<Dumps>(std::move(dumps)),
               bytes);
}

}  // namespace fleetprof
