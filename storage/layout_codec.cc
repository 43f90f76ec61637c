#include "storage/layout_codec.h"

#include <tuple>
#include <utility>

#include "base/limits.h"
#include "schema/tree.h"
#include "storage/records.pb.h"

namespace fleetprof {
namespace {

bool AreAlike(const Block& a, const Block& b) {
  const auto fields = [](const Block& block) {
    return std::tie(block.shape, block.name, block.method, block.kind,
                    block.input_index, block.failed, block.logged_intermediates,
                    block.mean, block.launch);
  };
  return fields(a) == fields(b);
}

void StoreKey(const EventKey& key, stored::Layout::Key* record) {
  record->set_name(key.name);
  record->set_chain(key.chain);
  record->set_instruction(key.instruction);
  record->set_delegate_id(static_cast<uint32_t>(key.delegate_id));
  record->set_role(static_cast<uint32_t>(key.role));
  record->set_unit(static_cast<uint32_t>(key.unit));
  record->set_off_host(!key.on_host);
  record->set_resolution(key.resolution);
  if (!key.type.empty()) record->set_type(key.type);
  if (!key.backend.empty()) record->set_backend(key.backend);
  if (!key.track.empty()) record->set_track(key.track);
}

EventKey RestoreKey(const stored::Layout::Key& record) {
  return {.name = record.name(),
          .chain = record.chain(),
          .instruction = record.instruction(),
          .delegate_id = static_cast<DelegateId>(record.delegate_id()),
          .role = static_cast<Role>(record.role()),
          .unit = static_cast<RawUnit>(record.unit()),
          .on_host = !record.off_host(),
          .resolution = record.resolution(),
          .type = record.type(),
          .backend = record.backend(),
          .track = record.track()};
}

bool RestoreShape(const stored::Layout::Shape& record, Layout* layout) {
  if (record.keys_size() != record.parents_size()) return false;
  Shape& shape = layout->shapes.emplace_back();
  shape.reserve(record.keys_size());
  for (int i = 0; i < record.keys_size(); ++i) {
    const Slot slot = {record.keys(i), record.parents(i)};
    if (slot.key >= layout->keys.size()) return false;
    shape.push_back(slot);
  }
  return CheckTree(shape).ok();
}

}  // namespace

std::string EncodeLayout(const Layout& layout) {
  google::protobuf::Arena arena;
  auto& record =
      *google::protobuf::Arena::CreateMessage<stored::Layout>(&arena);
  for (const EventKey& key : layout.keys) StoreKey(key, record.add_keys());
  for (const Shape& shape : layout.shapes) {
    stored::Layout::Shape& slots = *record.add_shapes();
    for (const Slot& slot : shape) {
      slots.add_keys(slot.key);
      slots.add_parents(slot.parent);
    }
  }
  const Block* previous = nullptr;
  stored::Layout::Blocks* row = nullptr;
  for (const Block& block : layout.blocks) {
    if (previous == nullptr || !AreAlike(block, *previous)) {
      row = record.add_blocks();
      row->set_name(block.name);
      row->set_method(block.method);
      row->set_kind(static_cast<uint32_t>(block.kind));
      row->set_input_index(block.input_index);
      row->set_failed(block.failed);
      row->set_logged_intermediates(block.logged_intermediates);
      row->set_mean(block.mean);
      row->set_launch(block.launch);
      row->set_shape(block.shape);
    }
    row->set_count(row->count() + 1);
    previous = &block;
  }
  record.set_tick(static_cast<uint32_t>(layout.tick));
  return record.SerializeAsString();
}

absl::StatusOr<std::shared_ptr<const Layout>> DecodeLayout(
    absl::string_view data) {
  const auto damaged = [] {
    return absl::DataLossError("a stored list of events is damaged");
  };
  stored::Layout record;
  if (!record.ParseFromArray(data.data(), static_cast<int>(data.size()))) {
    return damaged();
  }
  auto layout = std::make_shared<Layout>();
  layout->tick = static_cast<RawUnit>(record.tick());
  for (const auto& key : record.keys()) layout->keys.push_back(RestoreKey(key));
  for (const auto& shape : record.shapes()) {
    if (!RestoreShape(shape, layout.get())) return damaged();
  }
  uint32_t spans = 0;
  for (const stored::Layout::Blocks& row : record.blocks()) {
    if (row.shape() >= layout->shapes.size() ||
        layout->blocks.size() + row.count() > kMaxBlocks) {
      return damaged();
    }
    for (uint32_t i = 0; i < row.count(); ++i) {
      layout->blocks.push_back(
          {.name = row.name(),
           .method = row.method(),
           .kind = static_cast<BlockKind>(row.kind()),
           .input_index = row.input_index(),
           .failed = row.failed(),
           .logged_intermediates = row.logged_intermediates(),
           .mean = row.mean(),
           .launch = row.launch(),
           .shape = row.shape(),
           .first_span = spans});
      spans += layout->shapes[row.shape()].size();
      if (spans > kMaxEvents) return damaged();
    }
  }
  return layout;
}

}  // namespace fleetprof
