#include "analysis/layout_index.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/hash.h"

namespace fleetprof {
namespace {

constexpr size_t kSignatureDigits = 8;
// ExecuTorch's event for a conditional jump.
constexpr absl::string_view kJump = "JF_CALL";

bool IsOperator(Role role) {
  return role == Role::kOperator || role == Role::kDelegateCall ||
         role == Role::kDelegateOperator;
}

uint64_t LessOrZero(uint64_t whole, uint64_t part) {
  return whole - std::min(whole, part);
}

class Indexer {
 public:
  Indexer(const Layout& layout, std::vector<Operator>* operators)
      : layout_(layout),
        operators_(*operators),
        last_seen_in_(layout.keys.size(), nullptr) {}

  ShapeIndex Index(const Shape& shape) {
    ShapeIndex index;
    ListKeys(shape, &index);
    std::vector<uint32_t> name_keys(shape.size());
    for (size_t i = 0; i < shape.size(); ++i) name_keys[i] = shape[i].key;
    for (const Slot& slot : shape) {
      if (slot.parent >= 0 && layout_.keys[slot.key].role == Role::kKernel) {
        name_keys[slot.parent] = slot.key;
      }
    }
    std::vector<int32_t> occurrence_at(shape.size(), -1);
    for (uint32_t i = 0; i < shape.size(); ++i) {
      const Role role = layout_.keys[shape[i].key].role;
      if (role == Role::kTotal) index.total_slot = static_cast<int32_t>(i);
      if (!IsOperator(role)) continue;
      occurrence_at[i] = static_cast<int32_t>(index.occurrences.size());
      index.occurrences.push_back(
          {.op = OperatorOf(shape[i].key, name_keys[i]), .slot = i});
    }
    for (Occurrence& occurrence : index.occurrences) {
      int32_t around = shape[occurrence.slot].parent;
      while (around >= 0 && occurrence_at[around] < 0) {
        around = shape[around].parent;
      }
      if (around >= 0) Relate(index, occurrence_at[around], &occurrence);
      index.operator_types |= type_bits_[occurrence.op];
    }
    index.trunk = TrunkOf(shape, index);
    return index;
  }

 private:
  void ListKeys(const Shape& shape, ShapeIndex* index) {
    std::string spelled;
    for (const Slot& slot : shape) {
      if (std::exchange(last_seen_in_[slot.key], &shape) == &shape) continue;
      index->distinct_keys.push_back(slot.key);
      const EventKey& key = layout_.keys[slot.key];
      absl::StrAppend(&spelled, key.chain, " ", key.instruction, " ", key.name,
                      "\n");
    }
    index->signature = Sha256Hex(spelled).substr(0, kSignatureDigits);
  }

  // A subgraph's nodes are inside another, and parallel ones come in any order.
  uint64_t TrunkOf(const Shape& shape, const ShapeIndex& index) const {
    const auto jump = std::ranges::find(shape, kJump, [this](const Slot& slot) {
      return absl::string_view(layout_.keys[slot.key].name);
    });
    std::set<uint32_t> taken;
    for (const Occurrence& occurrence : index.occurrences) {
      if (std::cmp_greater(occurrence.slot, jump - shape.begin())) break;
      const Operator& op = operators_[occurrence.op];
      const bool in_graph = op.instruction >= 0 || !op.backend.empty();
      const bool outermost =
          occurrence.parent < 0 && layout_.keys[op.key].track.empty();
      if (in_graph && (outermost || op.delegated)) taken.insert(occurrence.op);
    }
    if (taken.empty()) return 0;
    std::set<std::string> spelled;
    for (const uint32_t op : taken) {
      spelled.insert(
          absl::StrCat(operators_[op].instruction, " ", operators_[op].name));
    }
    return StableHash(absl::StrJoin(spelled, "\n"));
  }

  uint32_t OperatorOf(uint32_t span_key, uint32_t name_key) {
    const auto [entry, added] = operator_indices_.try_emplace(
        std::pair(span_key, name_key), operators_.size());
    if (!added) return entry->second;
    const EventKey& key = layout_.keys[span_key];
    const EventKey& named = layout_.keys[name_key];
    operators_.push_back({.key = span_key,
                          .name_key = name_key,
                          .name = named.name,
                          .type = named.type.empty() ? named.name : named.type,
                          .backend = named.backend,
                          .instruction = key.chain < 0 ? -1 : key.instruction,
                          .delegated = key.role != Role::kOperator,
                          .on_host = key.on_host});
    type_bits_.push_back(uint64_t{1}
                         << StableHash(operators_.back().type) % 61);
    return entry->second;
  }

  void Relate(const ShapeIndex& index, int32_t around, Occurrence* occurrence) {
    const Operator& inner = operators_[occurrence->op];
    Operator& outer = operators_[index.occurrences[around].op];
    // A delegate call shows its backend only through the events inside it.
    if (outer.delegated && outer.backend.empty()) outer.backend = inner.backend;
    if (inner.on_host == outer.on_host &&
        layout_.keys[inner.key].unit == layout_.keys[outer.key].unit) {
      occurrence->parent = around;
    }
  }

  const Layout& layout_;
  std::vector<Operator>& operators_;
  std::vector<uint64_t> type_bits_;  // One for each of `operators_`.
  std::vector<const Shape*> last_seen_in_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t>
      operator_indices_;
};

}  // namespace

LayoutIndex::LayoutIndex(std::shared_ptr<const Layout> source)
    : layout(std::move(source)) {
  Indexer indexer(*layout, &operators);
  shapes.reserve(layout->shapes.size());
  for (const Shape& shape : layout->shapes) {
    shapes.push_back(indexer.Index(shape));
  }
}

uint64_t StableHash(absl::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

void OperatorSelfTimes(const ShapeIndex& shape, const uint64_t* durations,
                       std::vector<uint64_t>* times) {
  times->resize(shape.occurrences.size());
  uint64_t* const self = times->data();
  bool nested = false;
  for (size_t i = 0; i < shape.occurrences.size(); ++i) {
    self[i] = durations[shape.occurrences[i].slot];
    nested |= shape.occurrences[i].parent >= 0;
  }
  if (!nested) return;
  for (const Occurrence& occurrence : shape.occurrences) {
    if (occurrence.parent < 0) continue;
    self[occurrence.parent] =
        LessOrZero(self[occurrence.parent], durations[occurrence.slot]);
  }
}

void SpanSelfTimes(const Layout& layout, const Shape& shape,
                   const uint64_t* durations, std::vector<uint64_t>* times) {
  times->assign(durations, durations + shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    const int32_t parent = shape[i].parent;
    if (parent < 0) continue;
    const EventKey& key = layout.keys[shape[i].key];
    const EventKey& around = layout.keys[shape[parent].key];
    if (key.on_host == around.on_host && key.unit == around.unit &&
        key.role != Role::kMeasurement) {
      (*times)[parent] = LessOrZero((*times)[parent], durations[i]);
    }
  }
}

}  // namespace fleetprof
