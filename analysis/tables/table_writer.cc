#include "analysis/tables/table_writer.h"

#include <bit>
#include <utility>

#include "base/limits.h"

namespace fleetprof {
namespace {

static_assert(std::endian::native == std::endian::little);

// Leaves a batch below the 4 MiB that gRPC clients receive by default.
constexpr size_t kBatchBytes = 3 * kMiB;
constexpr size_t kTextOverheadBytes = 4;

template <typename Number>
void AppendRaw(Number number, std::string* out) {
  out->append(reinterpret_cast<const char*>(&number), sizeof(number));
}

}  // namespace

TableWriter::TableWriter(const std::vector<ColumnSpec>& columns, BatchSink sink)
    : sink_(std::move(sink)) {
  for (const ColumnSpec& spec : columns) {
    v1::Column* column = batch_.add_columns();
    column->set_name(spec.name);
    column->set_type(spec.type);
    if (spec.index < 0) {
      unshared_.push_back(column);
      continue;
    }
    column->set_index(spec.index);
    while (batch_.indices_size() <= spec.index) {
      batch_.add_indices();
      indices_.emplace_back();
    }
    indices_[spec.index].columns.push_back(column);
  }
}

uint32_t TableWriter::Share(int index, absl::Span<const TableValue> values) {
  key_.clear();
  for (const TableValue& value : values) {
    if (const auto* text = std::get_if<absl::string_view>(&value)) {
      AppendRaw(text->size(), &key_);
      key_.append(text->data(), text->size());
    } else {
      AppendRaw(std::get<double>(value), &key_);
    }
  }
  Index& shared = indices_[index];
  const auto [entry, added] =
      shared.known.try_emplace(key_, shared.known.size());
  if (added) Append(shared.columns, values);
  return entry->second;
}

void TableWriter::AddRow(absl::Span<const uint32_t> positions,
                         absl::Span<const TableValue> values) {
  for (size_t i = 0; i < positions.size(); ++i) {
    indices_[i].positions.push_back(positions[i]);
  }
  bytes_ += positions.size() * sizeof(uint32_t);
  Append(unshared_, values);
  batch_.set_row_count(batch_.row_count() + 1);
}

void TableWriter::Append(absl::Span<v1::Column* const> columns,
                         absl::Span<const TableValue> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (const auto* text = std::get_if<absl::string_view>(&values[i])) {
      columns[i]->add_texts(text->data(), text->size());
      bytes_ += text->size() + kTextOverheadBytes;
    } else {
      AppendRaw(std::get<double>(values[i]), columns[i]->mutable_numbers());
      bytes_ += sizeof(double);
    }
  }
}

void TableWriter::Spell(int column, std::string text) {
  bytes_ += text.size() + 2 * kTextOverheadBytes;
  auto& spellings = *batch_.mutable_columns(column)->mutable_spellings();
  spellings[batch_.row_count() - 1] = std::move(text);
}

void TableWriter::Warn(std::string warning) {
  batch_.add_warnings(std::move(warning));
}

bool TableWriter::full() const { return bytes_ >= kBatchBytes; }

absl::Status TableWriter::Flush() {
  for (int i = 0; i < batch_.indices_size(); ++i) {
    std::vector<uint32_t>& positions = indices_[i].positions;
    batch_.set_indices(i, positions.data(),
                       positions.size() * sizeof(uint32_t));
    positions.clear();
    indices_[i].known.clear();
  }
  absl::Status sent = sink_(batch_);
  for (v1::Column& column : *batch_.mutable_columns()) {
    column.clear_texts();
    column.clear_numbers();
    column.clear_spellings();
  }
  batch_.clear_row_count();
  batch_.clear_warnings();
  bytes_ = 0;
  return sent;
}

}  // namespace fleetprof
