#include <algorithm>
#include <string>
#include <vector>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/program/bundle.h"
#include "schema/program/bundle_generated.h"
#include "schema/program/flat.h"

namespace fleetprof {
namespace {

template <typename T>
using Offset = flatbuffers::Offset<T>;
template <typename T>
using Vector = flatbuffers::Vector<T>;

constexpr size_t kAlignment = 16;  // As ExecuTorch writes bytes.
constexpr size_t kMaxCopiedBytes = kGiB;

class BundleWriter {
 public:
  // Values may share their bytes, so a small file could ask for any number.
  explicit BundleWriter(size_t source_bytes)
      : room_(std::min(source_bytes, kMaxCopiedBytes)) {}

  absl::StatusOr<std::string> Write(const bpte::Bundle& source,
                                    absl::string_view program) && {
    const auto suites = CopyEach(source.suites());
    if (!fits_) {
      return Invalid("its expected outputs are larger than the file, or than ",
                     FormatBytes(kMaxCopiedBytes));
    }
    const auto bytes = WriteAligned(
        reinterpret_cast<const uint8_t*>(program.data()), program.size());
    builder_.Finish(
        bpte::CreateBundle(builder_, source.version(), suites, bytes), "BP08");
    return std::string(
        reinterpret_cast<const char*>(builder_.GetBufferPointer()),
        builder_.GetSize());
  }

 private:
  template <typename T>
  Offset<Vector<T>> WriteAligned(const T* items, size_t count) {
    builder_.ForceVectorAlignment(count, sizeof(T), kAlignment);
    return builder_.CreateVector(items, count);
  }

  template <typename T>
  Offset<Vector<T>> CopyNumbers(const Vector<T>* numbers) {
    const size_t bytes = flat::Size(numbers) * sizeof(T);
    fits_ = fits_ && bytes <= room_;
    if (numbers == nullptr || !fits_) return {};
    room_ -= bytes;
    return WriteAligned(numbers->data(), numbers->size());
  }

  template <typename T>
  Offset<Vector<Offset<T>>> CopyEach(const Vector<Offset<T>>* tables) {
    std::vector<Offset<T>> copies;
    copies.reserve(flat::Size(tables));
    for (uint32_t i = 0; i < flat::Size(tables); ++i) {
      copies.push_back(Copy(*tables->Get(i)));
    }
    return builder_.CreateVector(copies);
  }

  Offset<bpte::Suite> Copy(const bpte::Suite& suite) {
    const auto method = builder_.CreateSharedString(flat::Name(suite.method()));
    return bpte::CreateSuite(builder_, method, CopyEach(suite.cases()));
  }

  Offset<bpte::Case> Copy(const bpte::Case& test) {
    return bpte::CreateCase(builder_, /*inputs=*/{},
                            CopyEach(test.expected_outputs()));
  }

  Offset<bpte::Value> Copy(const bpte::Value& value) {
    return bpte::CreateValue(builder_, value.content_type(),
                             CopyContent(value));
  }

  Offset<void> CopyContent(const bpte::Value& value) {
    if (const auto* held = value.content_as_Int()) {
      return bpte::CreateInt(builder_, held->value()).Union();
    }
    if (const auto* held = value.content_as_Bool()) {
      return bpte::CreateBool(builder_, held->value()).Union();
    }
    if (const auto* held = value.content_as_Double()) {
      return bpte::CreateDouble(builder_, held->value()).Union();
    }
    const bpte::Tensor* const tensor = value.content_as_Tensor();
    if (tensor == nullptr) return {};
    const auto sizes = CopyNumbers(tensor->sizes());
    const auto data = CopyNumbers(tensor->data());
    const auto order = CopyNumbers(tensor->dim_order());
    return bpte::CreateTensor(builder_, tensor->scalar_type(), sizes, data,
                              order)
        .Union();
  }

  flatbuffers::FlatBufferBuilder builder_;
  size_t room_;
  bool fits_ = true;
};

}  // namespace

absl::StatusOr<std::string> WriteBundleExtract(absl::string_view data,
                                               absl::string_view program) {
  const auto* const root = flat::VerifiedRoot<bpte::Bundle>(data);
  if (root == nullptr) return Invalid("the bundle is damaged or cut short");
  return BundleWriter(data.size()).Write(*root, program);
}

}  // namespace fleetprof
