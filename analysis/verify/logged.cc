#include "analysis/verify/logged.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "analysis/blocks.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

// Finds logged tensors in a run's debug buffer.
class DebugBuffer {
 public:
  explicit DebugBuffer(const LoadedRun& loaded)
      : bytes_(loaded.trace.debug_buffer), present_(!bytes_.empty()) {
    if (const Attachment* attached = FindAttachment(
            loaded.attachments, v1::ARTIFACT_KIND_DEBUG_BUFFER)) {
      bytes_ = attached->content;
      present_ = true;
      if (!attached->artifact.name().empty()) {
        absl::StrAppend(&name_, " ", attached->artifact.name());
      }
    }
  }

  const Bytes& bytes() const { return bytes_; }

  absl::Status Append(const LoggedValue& logged, std::vector<Computed>* out) {
    if (const auto* tensor = std::get_if<LoggedTensor>(&logged.value)) {
      return AppendTensor(logged, *tensor, out);
    }
    if (const auto* list =
            std::get_if<std::vector<LoggedTensor>>(&logged.value)) {
      for (const LoggedTensor& tensor : *list) {
        RETURN_IF_ERROR(AppendTensor(logged, tensor, out));
      }
    } else if (const auto* integer = std::get_if<int64_t>(&logged.value)) {
      out->push_back({&logged, *integer});
    } else if (const auto* flag = std::get_if<bool>(&logged.value)) {
      out->push_back({&logged, *flag});
    } else if (const auto* real = std::get_if<double>(&logged.value)) {
      out->push_back({&logged, *real});
    }
    return absl::OkStatus();
  }

 private:
  absl::Status AppendTensor(const LoggedValue& logged,
                            const LoggedTensor& tensor,
                            std::vector<Computed>* out) {
    const bool inside =
        tensor.offset >= 0 && std::cmp_less(tensor.offset, bytes_.size());
    absl::StatusOr<Tensor> view = Tensor::Create(
        static_cast<ScalarType>(tensor.scalar_type), tensor.sizes,
        inside ? bytes_.view().substr(tensor.offset) : "", tensor.strides);
    if (absl::IsOutOfRange(view.status())) return Missing(tensor);
    RETURN_IF_ERROR(view.status());
    // Runtimes write each tensor anew, so far more than this is a made-up dump.
    read_bytes_ += view->data().size();
    if (read_bytes_ > (4 * bytes_.size()) + (16 * kMiB)) {
      return Invalid("the run's tensors lie on top of each other in ", name_);
    }
    out->push_back({&logged, *std::move(view)});
    return absl::OkStatus();
  }

  absl::Status Missing(const LoggedTensor& tensor) const {
    if (!present_) {
      return Invalid(
          "the run's tensors are in a debug buffer, and none is attached; "
          "attach the file that the runner wrote, such as debug_output.bin");
    }
    const std::string type = DescribeTensor(
        static_cast<ScalarType>(tensor.scalar_type), tensor.sizes);
    if (tensor.offset < 0) {
      return Invalid("the run did not write its ", type, " to ", name_);
    }
    return Invalid(name_, " is too short: it has ",
                   Counted(bytes_.size(), "byte"), ", and the run has a ", type,
                   " at byte ", tensor.offset,
                   "; it was cut, or is another run's");
  }

  Bytes bytes_;
  bool present_;
  std::string name_ = "the debug buffer";
  size_t read_bytes_ = 0;
};

// Keeps the inferences whose `field` is `wanted` or unknown. If none is known
// to have it, the user is correcting what the run says: returns true.
template <typename T>
bool Narrow(T LoggedInference::* field, const T& wanted, const T& unknown,
            std::vector<LoggedInference>* inferences) {
  const auto differs = [&](const LoggedInference& inference) {
    return inference.*field != wanted && inference.*field != unknown;
  };
  const bool overruled =
      !inferences->empty() &&
      std::all_of(inferences->begin(), inferences->end(), differs);
  if (!overruled) std::erase_if(*inferences, differs);
  for (LoggedInference& inference : *inferences) inference.*field = wanted;
  return overruled;
}

absl::Status Select(const v1::VerifyRequest& request, LoggedRun* run) {
  const std::string& method = request.method();
  if (!method.empty() && Narrow<std::string>(&LoggedInference::method, method,
                                             "", &run->inferences)) {
    const absl::Span<const std::string> fitting = run->names->methods();
    std::erase_if(run->inferences, [&](const LoggedInference& inference) {
      return inference.shape < fitting.size() &&
             !fitting[inference.shape].empty() &&
             fitting[inference.shape] != method;
    });
    if (run->inferences.empty()) {
      return Invalid("the run has no inference of the method \"",
                     Shorten(method, 80), "\"");
    }
    run->warnings.emplace_back(
        "the run names another method than the one asked for");
  }
  if (!request.has_test_case()) return absl::OkStatus();
  if (request.test_case() < 0) return Invalid("test cases are numbered from 0");
  if (Narrow<int32_t>(&LoggedInference::test_case, request.test_case(), -1,
                      &run->inferences)) {
    run->warnings.emplace_back(
        "the run names another test case than the one asked for");
  }
  return absl::OkStatus();
}

}  // namespace

v1::BlockCheck LoggedInference::NewCheck() const {
  v1::BlockCheck check;
  check.set_index(block);
  check.set_method(method);
  if (test_case >= 0) check.set_test_case(test_case);
  check.set_result(v1::CHECK_RESULT_NOT_CHECKED);
  return check;
}

absl::StatusOr<LoggedRun> ReadLogged(const LoadedRun& loaded, Logged what,
                                     const v1::VerifyRequest& request) {
  DebugBuffer buffer(loaded);
  LoggedRun run = {.buffer = buffer.bytes(), .names = NameRun(loaded)};
  run.warnings = run.names->warnings();
  const std::vector<Block>& blocks = loaded.trace.layout->blocks;
  const std::vector<BlockFacts> facts =
      DescribeBlocks(loaded.run, *loaded.index, run.names->methods());
  std::vector<bool> has_values(blocks.size());
  for (const LoggedValue& value : loaded.trace.values) {
    if (value.block < blocks.size()) has_values[value.block] = true;
  }
  const v1::Context& context = loaded.run.context();
  for (uint32_t b = 0; b < blocks.size(); ++b) {
    if (blocks[b].kind != BlockKind::kInference && !has_values[b]) continue;
    // A run that logs values and no times does not show what its blocks are.
    const bool inherits = facts[b].test_case < 0 && context.has_test_case();
    run.inferences.push_back(
        {.block = b,
         .shape = blocks[b].shape,
         .method = std::string(facts[b].method),
         .test_case = inherits ? context.test_case() : facts[b].test_case,
         .failed = facts[b].failed});
  }
  RETURN_IF_ERROR(Select(request, &run));

  std::vector<LoggedInference*> of_block(blocks.size());
  for (LoggedInference& inference : run.inferences) {
    of_block[inference.block] = &inference;
  }
  for (const LoggedValue& value : loaded.trace.values) {
    LoggedInference* inference =
        value.block < blocks.size() ? of_block[value.block] : nullptr;
    if (inference == nullptr || (!value.output && what == Logged::kOutputs)) {
      continue;
    }
    RETURN_IF_ERROR(buffer.Append(
        value, value.output ? &inference->outputs : &inference->intermediates));
  }
  return run;
}

std::string WhyNoOutputs(const LoggedInference& inference) {
  return inference.failed
             ? "the inference failed before it gave outputs"
             : "no outputs were logged; run with output logging on, as "
               "example_runner's --dump_outputs does";
}

bool MayHoldOutputs(const v1::Run& run) {
  const auto& files = run.artifacts();
  // A console log carries its debug buffer inside.
  return run.context().tracing_level() >= v1::TRACING_LEVEL_OUTPUTS ||
         absl::StrContains(run.format(), "console") ||
         std::any_of(files.begin(), files.end(), [](const v1::Artifact& file) {
           return file.kind() == v1::ARTIFACT_KIND_DEBUG_BUFFER;
         });
}

}  // namespace fleetprof
