#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "analysis/calls/calls.h"
#include "analysis/verify/against_calls.h"
#include "analysis/verify/logged.h"
#include "analysis/verify/tally.h"
#include "analysis/verify/verify.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

using InstructionId = std::pair<int32_t, int32_t>;  // With its chain.

// Where in an inference a value was logged.
using ValueSite = std::tuple<InstructionId, DelegateId, absl::string_view>;

ValueSite SiteOf(const Computed& computed) {
  const LoggedValue& logged = *computed.source;
  return {{logged.chain, logged.instruction}, logged.delegate_id, logged.name};
}

bool HasValues(const LoggedInference& inference) {
  return !inference.outputs.empty() || !inference.intermediates.empty();
}

// One of the two runs.
class Side {
 public:
  Side(const LoadedRun& loaded, LoggedRun logged)
      : index_(*loaded.index), logged_(std::move(logged)) {}

  const LoggedRun& logged() const { return logged_; }

  bool KnowsAll(bool (*knows)(const LoggedInference&)) const {
    return std::all_of(logged_.inferences.begin(), logged_.inferences.end(),
                       knows);
  }

  // Null if the run did not time that instruction.
  const Operator* OperatorAt(uint32_t shape, const InstructionId& id) {
    const auto [entry, added] = operators_.try_emplace(shape);
    if (added) {
      for (const Occurrence& occurrence : index_.shapes[shape].occurrences) {
        const Operator& op = index_.operators[occurrence.op];
        const EventKey& key = index_.layout->keys[op.key];
        if (key.role == Role::kDelegateOperator) continue;
        entry->second[{key.chain, key.instruction}] = &op;
      }
    }
    const auto found = entry->second.find(id);
    return found == entry->second.end() ? nullptr : found->second;
  }

 private:
  const LayoutIndex& index_;
  LoggedRun logged_;
  absl::flat_hash_map<uint32_t,
                      absl::flat_hash_map<InstructionId, const Operator*>>
      operators_;
};

// Finds the reference's inference with the same input as each of the run's: by
// method and test case where both runs know them, and otherwise in order.
class Counterparts {
 public:
  Counterparts(const Side& run, const Side& reference)
      : by_method_(run.KnowsAll(KnowsMethod) &&
                   reference.KnowsAll(KnowsMethod)),
        by_case_(run.KnowsAll(KnowsCase) && reference.KnowsAll(KnowsCase)) {
    for (const LoggedInference& inference : reference.logged().inferences) {
      if (by_case_ && !HasValues(inference)) continue;
      queues_[KeyOf(inference)].inferences.push_back(&inference);
    }
  }

  bool by_case() const { return by_case_; }

  const LoggedInference* Next(const LoggedInference& inference) {
    Queue& queue = queues_[KeyOf(inference)];
    if (queue.taken < queue.inferences.size())
      return queue.inferences[queue.taken++];
    return by_case_ && queue.taken > 0 ? queue.inferences.back() : nullptr;
  }

  // The reference's inferences with values that Next has not given out.
  size_t CountLeft() const {
    size_t left = 0;
    for (const auto& [key, queue] : queues_) {
      for (size_t i = queue.taken; i < queue.inferences.size(); ++i) {
        left += HasValues(*queue.inferences[i]) ? 1 : 0;
      }
    }
    return left;
  }

 private:
  struct Queue {
    std::vector<const LoggedInference*> inferences;
    size_t taken = 0;
  };

  static bool KnowsMethod(const LoggedInference& inference) {
    return !inference.method.empty();
  }
  static bool KnowsCase(const LoggedInference& inference) {
    return inference.test_case >= 0;
  }

  std::pair<std::string, int32_t> KeyOf(
      const LoggedInference& inference) const {
    return {by_method_ ? inference.method : "",
            by_case_ ? inference.test_case : -1};
  }

  bool by_method_;
  bool by_case_;
  std::map<std::pair<std::string, int32_t>, Queue> queues_;
};

class RunComparer {
 public:
  RunComparer(Side run, Side reference, const Tolerance& tolerance, bool lossy)
      : run_(std::move(run)),
        reference_(std::move(reference)),
        tolerance_(tolerance),
        lossy_(lossy),
        tally_(tolerance, "inference") {}

  v1::VerifyResponse Compare(absl::string_view reference_name) && {
    for (const Side* side : {&run_, &reference_}) {
      for (const std::string& warning : side->logged().warnings)
        tally_.Warn(warning);
    }
    Counterparts counterparts(run_, reference_);
    for (const LoggedInference& inference : run_.logged().inferences) {
      v1::BlockCheck check = inference.NewCheck();
      const LoggedInference* expected = counterparts.Next(inference);
      if (!HasValues(inference)) {
        check.set_reason(WhyNoOutputs(inference));
      } else if (expected == nullptr || !HasValues(*expected)) {
        check.set_reason("the other run logged no inference of the same input");
      } else {
        CompareInference(inference, *expected, &check);
      }
      tally_.Add(std::move(check));
    }
    if (tally_.checked() > 0 && !counterparts.by_case()) {
      tally_.Warn(
          "the runs do not both name their test cases, so their inferences "
          "are taken to have had the same inputs, in order");
    }
    if (const size_t left = counterparts.CountLeft(); left > 0) {
      tally_.Warn(absl::StrCat(Counted(left, "inference"),
                               " that only the other run has went unchecked"));
    }
    if (unmatched_ > 0) {
      tally_.Warn(
          absl::StrCat(Counted(unmatched_, "value"),
                       " that the other run did not log went unchecked"));
    }
    return std::move(tally_).Finish(reference_name);
  }

 private:
  void CompareInference(const LoggedInference& actual,
                        const LoggedInference& expected,
                        v1::BlockCheck* check) {
    if (actual.intermediates.empty() || expected.intermediates.empty()) {
      tally_.Warn(
          "only outputs were compared; to find the operator that diverges, "
          "both runs must log intermediate outputs");
    } else {
      CompareIntermediates(actual, expected, check);
    }
    const size_t count = actual.outputs.size();
    const bool paired = count == expected.outputs.size();
    for (size_t i = 0; paired && i < count; ++i) {
      CheckOutput(i, expected.outputs[i].value, actual.outputs[i].value,
                  tolerance_, check);
    }
    JudgeValues(check);
    if (check->values().empty()) {
      check->set_reason("the two runs logged no value in common");
    }
    if (paired || check->result() == v1::CHECK_RESULT_FAILED) return;
    const bool lost =
        lossy_ || expected.outputs.empty() || (count == 0 && !actual.failed);
    if (lost) {
      unmatched_ += count;
      return;
    }
    check->set_result(v1::CHECK_RESULT_FAILED);
    check->set_reason(absl::StrCat("the run has ", Counted(count, "output"),
                                   " and the other ", expected.outputs.size()));
  }

  void CompareIntermediates(const LoggedInference& actual,
                            const LoggedInference& expected,
                            v1::BlockCheck* check) {
    struct Site {
      std::vector<const Computed*> expected;
      size_t taken = 0;
    };
    absl::flat_hash_map<ValueSite, Site> sites;
    for (const Computed& computed : expected.intermediates) {
      sites[SiteOf(computed)].expected.push_back(&computed);
    }
    for (const Computed& computed : actual.intermediates) {
      const InstructionId id = std::get<InstructionId>(SiteOf(computed));
      const Operator* op = run_.OperatorAt(actual.shape, id);
      const Operator* other = reference_.OperatorAt(expected.shape, id);
      if (op != nullptr && other != nullptr && op->name != other->name) {
        NoteParting(*op, *other);
        return;
      }
      Site& site = sites[SiteOf(computed)];
      if (site.taken == site.expected.size()) {
        ++unmatched_;
        continue;
      }
      v1::ValueCheck& value = *check->add_values();
      Describe(actual, *computed.source, op, &value);
      if (site.expected.size() > 1) {
        absl::StrAppend(value.mutable_name(), ", value ", site.taken);
      }
      *value.mutable_difference() = CompareValues(
          site.expected[site.taken++]->value, computed.value, tolerance_);
    }
  }

  void NoteParting(const Operator& op, const Operator& other) {
    if (std::exchange(parted_, true)) return;
    tally_.Warn(absl::StrCat(
        "the programs differ: instruction ", op.instruction, " is ",
        Shorten(op.name, 80), " in the run and ", Shorten(other.name, 80),
        " in the other, so from there on only outputs are compared"));
  }

  void Describe(const LoggedInference& inference, const LoggedValue& logged,
                const Operator* op, v1::ValueCheck* value) const {
    if (logged.chain >= 0) value->set_instruction_id(logged.instruction);
    value->set_name(logged.name);
    if (op != nullptr) {
      const EventNames& names =
          run_.logged().names->Of(inference.shape, inference.method, op->key);
      const bool unnamed = op->name_key == op->key && !names.op.empty();
      if (logged.name.empty()) value->set_name(unnamed ? names.op : op->name);
      value->set_module(names.module);
      value->set_source(names.source);
    }
    if (value->name().empty()) value->set_name("intermediate");
  }

  Side run_;
  Side reference_;
  Tolerance tolerance_;
  bool lossy_;  // A device dropped events.
  CheckTally tally_;
  size_t unmatched_ = 0;
  bool parted_ = false;
};

}  // namespace

absl::StatusOr<v1::VerifyResponse> VerifyAgainstRun(
    const LoadedRun& loaded, const LoadedRun& reference,
    const v1::VerifyRequest& request) {
  ASSIGN_OR_RETURN(const Tolerance tolerance, ToleranceOf(request));
  const v1::Run& other = reference.run;
  const std::string name =
      other.id().empty() ? other.source_name() : "run " + other.id();
  if (RequireRecording(loaded.run).ok() || RequireRecording(other).ok()) {
    RETURN_IF_ERROR(RequireRecording(loaded.run));
    RETURN_IF_ERROR(RequireRecording(other));
    return VerifyCalls(loaded.payload, reference.payload, name,
                       request.method(), tolerance);
  }
  ASSIGN_OR_RETURN(LoggedRun actual,
                   ReadLogged(loaded, Logged::kEverything, request));
  ASSIGN_OR_RETURN(
      LoggedRun expected,
      About(name, ReadLogged(reference, Logged::kEverything, request)));
  const bool lossy = loaded.run.context().dropped_events() > 0 ||
                     other.context().dropped_events() > 0;
  return RunComparer(Side(loaded, std::move(actual)),
                     Side(reference, std::move(expected)), tolerance, lossy)
      .Compare(name);
}

}  // namespace fleetprof
