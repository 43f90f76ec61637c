#include "schema/trace_builder.h"

#include <memory>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/tree.h"

namespace fleetprof {
namespace {

absl::Status CheckCount(size_t count, size_t limit, absl::string_view what) {
  if (count <= limit) return absl::OkStatus();
  return Invalid("the run has more than the limit of ", FormatCount(limit), " ",
                 what, "; write fewer inferences to each file");
}

}  // namespace

TraceBuilder::TraceBuilder(std::string format, RawUnit tick) {
  trace_.format = std::move(format);
  layout_.tick = tick;
}

uint32_t TraceBuilder::Intern(EventKey key) {
  for (std::string* text : {&key.name, &key.type, &key.backend, &key.track}) {
    if (!text->empty()) *text = ToValidUtf8(*text);
  }
  const auto [entry, added] =
      key_indices_.try_emplace(key, layout_.keys.size());
  if (added) layout_.keys.push_back(std::move(key));
  return entry->second;
}

absl::Status TraceBuilder::EndBlock(Block block) {
  RETURN_IF_ERROR(CheckCount(trace_.durations.size(), kMaxEvents, "events"));
  RETURN_IF_ERROR(CheckCount(layout_.blocks.size() + 1, kMaxBlocks, "blocks"));
  RETURN_IF_ERROR(
      CheckCount(layout_.keys.size(), kMaxDistinctEvents, "distinct events"));
  const auto [entry, added] =
      shape_indices_.try_emplace(shape_, layout_.shapes.size());
  if (added) {
    RETURN_IF_ERROR(CheckTree(shape_));
    layout_.shapes.push_back(shape_);
  }
  block.name = ToValidUtf8(block.name);
  block.method = Shorten(block.method, kMaxLabelValueBytes / 4);
  block.shape = entry->second;
  block.first_span = trace_.durations.size() - shape_.size();
  layout_.blocks.push_back(std::move(block));
  shape_.clear();
  return absl::OkStatus();
}

absl::StatusOr<Trace> TraceBuilder::Finish() && {
  RETURN_IF_ERROR(CheckCount(EventCount(trace_), kMaxEvents, "events"));
  for (Allocator& item : trace_.allocators) item.name = ToValidUtf8(item.name);
  for (LoggedValue& item : trace_.values) item.name = ToValidUtf8(item.name);
  for (Counter& item : trace_.counters) item.name = ToValidUtf8(item.name);
  for (std::string& warning : trace_.warnings) warning = ToValidUtf8(warning);
  trace_.layout = std::make_shared<const Layout>(std::move(layout_));
  return std::move(trace_);
}

}  // namespace fleetprof
