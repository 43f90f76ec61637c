#include "schema/chrome/dialect.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/chrome/device_work.h"

namespace fleetprof::chrome {
namespace {

constexpr char kStepName[] = "ProfilerStep";
constexpr uint64_t kOnnxRuntimeEventCap = 1'000'000;

bool IsOnnxNode(const SliceKind& kind) {
  return kind.category == "Node" && absl::EndsWith(kind.name, kNodeSuffix);
}

bool IsOnnxRun(const SliceKind& kind) {
  return kind.category == "Session" && kind.name == "model_run";
}

bool IsOnnxSetUp(const SliceKind& kind) {
  return kind.category == "Session" &&
         (absl::StartsWith(kind.name, "model_loading_") ||
          kind.name == "session_initialization");
}

bool IsTorchOperator(const SliceKind& kind) {
  return kind.category == "cpu_op" || kind.category == "Operator";
}

// Before annotations had a category of their own they were operators.
bool IsTorchStep(const SliceKind& kind) {
  return (kind.category == "user_annotation" || IsTorchOperator(kind)) &&
         absl::StartsWith(kind.name, "ProfilerStep#");
}

Runtime FindRuntime(const std::vector<SliceKind>& kinds) {
  for (const SliceKind& kind : kinds) {
    if (IsOnnxNode(kind) || IsOnnxRun(kind) || IsOnnxSetUp(kind)) {
      return Runtime::kOnnxRuntime;
    }
    if (kind.category == "cpu_op" || kind.category == "user_annotation" ||
        absl::StartsWith(kind.name, "PyTorch Profiler") || IsTorchStep(kind) ||
        (IsTorchOperator(kind) && absl::StartsWith(kind.name, "aten::"))) {
      return Runtime::kPyTorch;
    }
  }
  return Runtime::kOther;
}

bool IsTorchGpuWork(const SliceKind& kind) {
  for (const char* device :
       {"kernel", "Kernel", "gpu_memcpy", "Memcpy", "gpu_memset", "Memset"}) {
    if (kind.category == device) return true;
  }
  return false;
}

bool IsTorchHostWork(const SliceKind& kind) {
  const std::string& category = kind.category;
  return IsTorchOperator(kind) || category == "user_annotation" ||
         category == "python_function" || category == "Runtime" ||
         absl::EndsWith(category, "_runtime") ||
         absl::EndsWith(category, "_driver");
}

// Which processes stand for a device. ONNX Runtime numbers its GPU -1. PyTorch
// gives each device a process in which the host does nothing, and its own
// overhead -1.
std::vector<bool> FindDevices(const Recording& recording, Runtime runtime) {
  std::vector<bool> devices(recording.process_names.size());
  for (const Track& track : recording.tracks) {
    uint32_t number = 0;
    devices[track.process] = runtime == Runtime::kOnnxRuntime
                                 ? track.pid == "-1"
                                 : absl::SimpleAtoi(track.pid, &number);
  }
  for (const SliceKind& kind : recording.kinds) {
    if (IsTorchHostWork(kind) || IsOnnxRun(kind)) {
      devices[recording.tracks[kind.track].process] = false;
    }
  }
  return devices;
}

Part PartOf(const SliceKind& kind, Runtime runtime, bool on_device) {
  if (kind.async) return Part::kAside;
  if (runtime == Runtime::kOther) return Part::kOperator;
  const std::string& category = kind.category;
  if (runtime == Runtime::kOnnxRuntime) {
    if (category == "Kernel" || (category == "Api" && on_device)) {
      return Part::kDeviceOperator;
    }
    return IsOnnxNode(kind) ? Part::kOperator : Part::kDetail;
  }
  if (IsTorchStep(kind) || category == "Trace" || category == "cuda_sync" ||
      category == "gpu_user_annotation") {
    return Part::kAside;
  }
  // CUDA's other categories repeat its kernels.
  if (IsTorchGpuWork(kind) ||
      (on_device && !category.empty() && category != "overhead" &&
       !absl::StartsWith(category, "cuda_"))) {
    return Part::kDeviceOperator;
  }
  return IsTorchOperator(kind) ? Part::kOperator : Part::kDetail;
}

class DialectFinder {
 public:
  explicit DialectFinder(Recording* recording)
      : recording_(*recording), kinds_(recording->kinds) {
    dialect_.runtime = FindRuntime(kinds_);
    const std::vector<bool> devices = FindDevices(recording_, dialect_.runtime);
    for (const SliceKind& kind : kinds_) {
      dialect_.parts.push_back(
          PartOf(kind, dialect_.runtime,
                 devices[recording_.tracks[kind.track].process]));
    }
  }

  absl::StatusOr<Dialect> Find(absl::string_view span) && {
    const bool onnx = dialect_.runtime == Runtime::kOnnxRuntime;
    WarnOfEndlessDeviceWork(dialect_, &recording_);
    if (onnx) MarkOnnxLoad();
    if (span.empty() || span == kStepName) MarkTorchSteps();
    if (dialect_.stepped) {
      dialect_.method = kStepName;
    } else if (!span.empty()) {
      dialect_.method = std::string(span);
      if (!Mark([span](const SliceKind& kind) { return kind.name == span; })) {
        return Invalid("no slice is named \"", Shorten(span, 100),
                       "\", as --inference-span says", Candidates());
      }
    } else if (onnx) {
      dialect_.method = "model_run";
      if (!Mark(IsOnnxRun)) {
        recording_.warnings.emplace_back(
            "the profile has no model_run, so no inference finished in it");
      }
    } else {
      MarkWholeFile();
    }
    if (onnx && recording_.events == kOnnxRuntimeEventCap) {
      recording_.warnings.emplace_back(
          "ONNX Runtime stops recording at 1,000,000 events, so later "
          "inferences may be missing");
    }
    return std::move(dialect_);
  }

 private:
  bool OnHost(uint32_t kind) const {
    const Part part = dialect_.parts[kind];
    return part == Part::kOperator || part == Part::kDetail ||
           IsTorchStep(kinds_[kind]);
  }

  // Makes inferences of the slices that match. False if there are none.
  template <typename Predicate>
  bool Mark(Predicate matches) {
    for (uint32_t i = 0; i < kinds_.size(); ++i) {
      if (OnHost(i) && matches(kinds_[i])) dialect_.parts[i] = Part::kInference;
    }
    return std::any_of(recording_.slices.begin(), recording_.slices.end(),
                       [this](const Slice& slice) {
                         return dialect_.parts[slice.kind] == Part::kInference;
                       });
  }

  uint32_t AddKind(const char* name, uint32_t track, Part part) {
    kinds_.push_back({.name = name, .track = track});
    dialect_.parts.push_back(part);
    return kinds_.size() - 1;
  }

  // Adds a slice around all those of the kinds that `chosen` marks, on the
  // track that has most of them.
  bool Cover(const std::vector<bool>& chosen, const char* name, Part part) {
    int64_t start = std::numeric_limits<int64_t>::max();
    int64_t end = std::numeric_limits<int64_t>::min();
    std::vector<size_t> counts(recording_.tracks.size());
    for (const Slice& slice : recording_.slices) {
      if (!chosen[slice.kind]) continue;
      start = std::min(start, slice.start);
      end = std::max(end, slice.end());
      if (OnHost(slice.kind)) ++counts[kinds_[slice.kind].track];
    }
    if (start > end) return false;
    const uint32_t track =
        std::max_element(counts.begin(), counts.end()) - counts.begin();
    recording_.slices.insert(recording_.slices.begin(),
                             {start, end - start, AddKind(name, track, part)});
    return true;
  }

  void MarkOnnxLoad() {
    std::vector<bool> chosen;
    for (const SliceKind& kind : kinds_) chosen.push_back(IsOnnxSetUp(kind));
    Cover(chosen, "load", Part::kLoad);
  }

  // Each step has a name of its own, so a slice with one name stands for all.
  void MarkTorchSteps() {
    if (dialect_.runtime != Runtime::kPyTorch) return;
    std::vector<bool> is_step;
    for (const SliceKind& kind : kinds_) is_step.push_back(IsTorchStep(kind));
    std::vector<Slice>& slices = recording_.slices;
    absl::flat_hash_map<uint32_t, uint32_t> kind_on_track;
    for (size_t i = 0, count = slices.size(); i < count; ++i) {
      Slice step = slices[i];
      if (!is_step[step.kind]) continue;
      const uint32_t track = kinds_[step.kind].track;
      const auto [entry, added] = kind_on_track.try_emplace(track);
      if (added) entry->second = AddKind(kStepName, track, Part::kInference);
      step.kind = entry->second;
      slices.push_back(step);
      dialect_.stepped = true;
    }
  }

  void MarkWholeFile() {
    std::vector<bool> chosen;
    for (const Part part : dialect_.parts) {
      chosen.push_back(part != Part::kAside);
    }
    const std::string candidates = Candidates();
    dialect_.whole_file = Cover(chosen, "whole trace", Part::kInference);
    if (!dialect_.whole_file) return;
    recording_.warnings.push_back(absl::StrCat(
        "the trace does not mark inferences, so all of it is taken as one; "
        "name the slice that is an inference with --inference-span",
        candidates));
  }

  // The names that take most time, as the end of a sentence.
  std::string Candidates() const {
    constexpr size_t kListed = 5;
    std::vector<double> kind_times(kinds_.size(), -1);
    for (const Slice& slice : recording_.slices) {
      double& time = kind_times[slice.kind];
      time = std::max(time, 0.0) + static_cast<double>(slice.duration);
    }
    std::map<absl::string_view, double> times;
    for (uint32_t i = 0; i < kinds_.size(); ++i) {
      if (kind_times[i] < 0 || !OnHost(i)) continue;
      if (dialect_.runtime != Runtime::kPyTorch ||
          kinds_[i].category == "user_annotation") {
        times[kinds_[i].name] += kind_times[i];
      }
    }
    std::vector<std::pair<double, absl::string_view>> ranked;
    ranked.reserve(times.size());
    for (const auto& [name, time] : times) ranked.emplace_back(-time, name);
    std::sort(ranked.begin(), ranked.end());
    ranked.resize(std::min(ranked.size(), kListed));
    if (ranked.empty()) return "";
    return absl::StrCat(" (the longest: ",
                        absl::StrJoin(ranked, ", ",
                                      [](std::string* out, const auto& entry) {
                                        absl::StrAppend(
                                            out, "\"",
                                            Shorten(entry.second, 100), "\"");
                                      }),
                        ")");
  }

  Recording& recording_;
  std::vector<SliceKind>& kinds_;
  Dialect dialect_;
};

}  // namespace

std::string DeviceOf(const SliceKind& kind) {
  constexpr size_t kLongestName = 32;
  if (IsTorchGpuWork(kind) || kind.category == "Api") return "GPU";
  return Shorten(
      absl::AsciiStrToUpper(kind.category.substr(0, kind.category.find('_'))),
      kLongestName);
}

absl::StatusOr<Dialect> FindDialect(absl::string_view inference_span,
                                    Recording* recording) {
  return DialectFinder(recording).Find(inference_span);
}

}  // namespace fleetprof::chrome
