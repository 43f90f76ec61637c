#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "analysis/export/pprof.pb.h"
#include "analysis/export/timeline.h"
#include "analysis/export/writers.h"
#include "base/compression.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// Each sample spells out its whole stack.
constexpr size_t kMaxFrames = 20'000'000;
constexpr size_t kMaxModuleFrames = 32;

// The end of one distinct stack.
struct StackNode {
  int32_t parent = -1;
  uint64_t location = 0;
  int32_t instruction = -1;
  int64_t phase = 0;  // In the table of strings.
  int64_t count = 0;
  double self = 0;
};

// Where the times of a kind of block go.
struct StackPlan {
  int32_t root = -1;
  std::vector<int32_t> nodes;  // For each occurrence; -1 if it is left out.
};

class PprofWriter {
 public:
  PprofWriter(const ExportedRun& run, ExportJob* job)
      : run_(run),
        index_(*run.loaded.index),
        timeline_(run.loaded),
        job_(*job) {
    Intern("");
  }

  absl::Status Write() {
    for (size_t block = 0; block < run_.facts.size(); ++block) AddBlock(block);
    RETURN_IF_ERROR(AddSamples());
    if (profile_.samples().empty()) {
      return Invalid("the run has no timed load, inference or operator");
    }
    AddHeader();
    if (left_out_) {
      job_.warnings.emplace_back(
          "operators that ran beside the inference, or that a delegate timed "
          "by a clock of its own, are left out so that no time counts twice");
    }
    return job_.write(Gzip(profile_.SerializeAsString()));
  }

 private:
  int64_t Intern(absl::string_view text) {
    const auto [entry, added] =
        strings_.try_emplace(text, profile_.strings_size());
    if (added) profile_.add_strings(entry->first);
    return entry->second;
  }

  // `source` is "file:line" or empty.
  uint64_t LocationOf(absl::string_view name, absl::string_view source) {
    const size_t colon = source.rfind(':');
    int64_t line = 0;
    if (colon != absl::string_view::npos &&
        absl::SimpleAtoi(source.substr(colon + 1), &line)) {
      source = source.substr(0, colon);
    }
    const int64_t shown = Intern(name.empty() ? "(unnamed)" : name);
    const int64_t file = Intern(source);
    const auto [entry, added] = locations_.try_emplace(
        std::tuple(shown, file, line), locations_.size() + 1);
    const uint64_t id = entry->second;
    if (!added) return id;
    pprof::Profile::Function& function = *profile_.add_functions();
    function.set_id(id);
    function.set_name(shown);
    function.set_file(file);
    pprof::Profile::Location& location = *profile_.add_locations();
    location.set_id(id);
    pprof::Profile::Line& place = *location.add_lines();
    place.set_function(id);
    place.set_line(line);
    return id;
  }

  int32_t NodeOf(const StackNode& node) {
    const auto [entry, added] = node_indices_.try_emplace(
        std::tuple(node.parent, node.location, node.instruction, node.phase),
        nodes_.size());
    if (added) nodes_.push_back(node);
    return entry->second;
  }

  int32_t Below(int32_t parent, absl::string_view name,
                absl::string_view source = {}, int32_t instruction = -1) {
    return NodeOf(
        {parent, LocationOf(name, source), instruction, nodes_[parent].phase});
  }

  // "block1.conv" lies in "block1".
  int32_t BelowModules(int32_t node, absl::string_view path) {
    size_t end = 0;
    for (size_t depth = 0; end < path.size() && depth < kMaxModuleFrames;
         ++depth) {
      end = path.find('.', end + 1);
      node = Below(node, path.substr(0, end));
    }
    return node;
  }

  int32_t RootOf(size_t block) {
    const Layout& layout = run_.layout();
    const uint32_t shape = layout.blocks[block].shape;
    const int32_t total = index_.shapes[shape].total_slot;
    const std::string& name =
        total < 0 ? layout.blocks[block].name
                  : layout.keys[layout.shapes[shape][total].key].name;
    const absl::string_view method = run_.facts[block].method;
    const int32_t top =
        NodeOf({.location = LocationOf(method.empty() ? name : method, {}),
                .phase = Intern(run_.PhaseOf(block))});
    return method.empty() ? top : Below(top, name);
  }

  StackPlan MakePlan(size_t block) {
    const Layout& layout = run_.layout();
    const uint32_t shape = layout.blocks[block].shape;
    const std::vector<Occurrence>& occurrences =
        index_.shapes[shape].occurrences;
    Shape nesting;
    nesting.reserve(occurrences.size());
    for (const Occurrence& each : occurrences) {
      nesting.push_back({each.op, each.parent});
    }
    StackPlan plan = {RootOf(block), std::vector<int32_t>(nesting.size(), -1)};
    for (const uint32_t i : ParentsFirst(nesting)) {
      const Operator& op = index_.operators[nesting[i].key];
      if (!op.on_host || !timeline_.Holds(layout.keys[op.key])) {
        left_out_ = true;
        continue;
      }
      const EventNames& names = run_.NamesOf(block, op.key);
      int32_t around =
          nesting[i].parent < 0 ? -1 : plan.nodes[nesting[i].parent];
      if (around < 0) around = BelowModules(plan.root, names.module);
      // Only the program names an operator that has no event of its own.
      const bool unnamed = op.name_key == op.key && !names.op.empty();
      plan.nodes[i] = Below(around, unnamed ? names.op : op.name, names.source,
                            op.instruction);
    }
    return plan;
  }

  void AddBlock(size_t b) {
    const Block& block = run_.layout().blocks[b];
    const ShapeIndex& shape = index_.shapes[block.shape];
    const auto [entry, added] = plans_.try_emplace(
        std::tuple(block.shape, run_.facts[b].method, run_.facts[b].phase));
    if (added) entry->second = MakePlan(b);
    const StackPlan& plan = entry->second;

    const uint64_t* durations =
        run_.loaded.trace.durations.data() + block.first_span;
    OperatorSelfTimes(shape, durations, &self_);
    double attributed = 0;
    for (size_t i = 0; i < self_.size(); ++i) {
      if (plan.nodes[i] < 0) continue;
      const double time = timeline_.scale()(self_[i]);
      Charge(plan.nodes[i], time);
      attributed += time;
    }
    if (shape.total_slot < 0) return;
    const double total = timeline_.scale()(durations[shape.total_slot]);
    Charge(plan.root, std::max(total - attributed, 0.0));
  }

  void Charge(int32_t node, double time) {
    ++nodes_[node].count;
    nodes_[node].self += time;
    total_ += time;
  }

  static int64_t Whole(double value) {
    return std::llround(std::min(value, 9e18));
  }

  void AddLabel(const char* name, int64_t text,
                pprof::Profile::Sample* sample) {
    if (text == 0) return;
    pprof::Profile::Label& label = *sample->add_labels();
    label.set_key(Intern(name));
    label.set_text(text);
  }

  absl::Status AddSamples() {
    size_t frames = 0;
    for (const StackNode& node : nodes_) {
      if (node.count == 0) continue;
      pprof::Profile::Sample& sample = *profile_.add_samples();
      sample.add_locations(node.location);
      for (int32_t at = node.parent; at >= 0; at = nodes_[at].parent) {
        sample.add_locations(nodes_[at].location);
      }
      frames += sample.locations_size();
      if (frames > kMaxFrames) {
        return Invalid("the profile would have more than the limit of ",
                       FormatCount(kMaxFrames), " frames");
      }
      sample.add_values(node.count);
      sample.add_values(Whole(node.self));
      AddLabel("phase", node.phase, &sample);
      if (node.instruction >= 0) {
        AddLabel("instruction", Intern(absl::StrCat(node.instruction)),
                 &sample);
      }
    }
    return absl::OkStatus();
  }

  void AddHeader() {
    const bool time = timeline_.scale().unit == v1::UNIT_NANOSECONDS;
    pprof::Profile::ValueType& count = *profile_.add_sample_types();
    count.set_type(Intern("samples"));
    count.set_unit(Intern("count"));
    pprof::Profile::ValueType& cost = *profile_.add_sample_types();
    cost.set_type(Intern(time ? "wall" : "cycles"));
    cost.set_unit(Intern(time ? "nanoseconds" : "count"));
    *profile_.mutable_period_type() = cost;
    profile_.set_period(1);
    if (time) profile_.set_duration_nanos(Whole(total_));

    const v1::Run& run = run_.loaded.run;
    if (!run.labels().empty()) {
      profile_.add_comments(Intern(FormatLabels(run.labels())));
    }
    if (job_.restamp != absl::InfinitePast()) {
      profile_.set_time_nanos(absl::ToUnixNanos(job_.restamp));
    } else if (run.has_receive_time()) {
      profile_.set_time_nanos(
          absl::ToUnixNanos(FromTimestamp(run.receive_time())));
    }
  }

  const ExportedRun& run_;
  const LayoutIndex& index_;
  const Timeline timeline_;
  ExportJob& job_;
  pprof::Profile profile_;
  absl::flat_hash_map<std::string, int64_t> strings_;
  absl::flat_hash_map<std::tuple<int64_t, int64_t, int64_t>, uint64_t>
      locations_;
  std::vector<StackNode> nodes_;
  absl::flat_hash_map<std::tuple<int32_t, uint64_t, int32_t, int64_t>, int32_t>
      node_indices_;
  absl::flat_hash_map<std::tuple<uint32_t, absl::string_view, v1::Phase>,
                      StackPlan>
      plans_;
  std::vector<uint64_t> self_;
  double total_ = 0;
  bool left_out_ = false;
};

}  // namespace

absl::Status WritePprof(const LoadedRun& loaded, ExportJob* job) {
  const ExportedRun run = ExportedRun::Of(loaded, &job->warnings);
  return PprofWriter(run, job).Write();
}

}  // namespace fleetprof
