#include <optional>
#include <string>

#include "absl/strings/str_join.h"
#include "analysis/calls/calls.h"
#include "schema/calls/reader.h"

namespace fleetprof {
namespace {

// NumPy's letter for the kind of a type, or 0 if it has no such type.
char NumpyKind(ScalarType type) {
  switch (type) {
    case ScalarType::kBool:
      return 'b';
    case ScalarType::kHalf:
    case ScalarType::kFloat:
    case ScalarType::kDouble:
      return 'f';
    case ScalarType::kComplexFloat:
    case ScalarType::kComplexDouble:
      return 'c';
    case ScalarType::kInt8:
    case ScalarType::kInt16:
    case ScalarType::kInt32:
    case ScalarType::kInt64:
    case ScalarType::kQint8:
    case ScalarType::kQint32:
      return 'i';
    default:
      return IsFloatingPoint(type) ? '\0' : 'u';
  }
}

// Version 1.0: the magic, a length, and a dictionary padded to 64 bytes.
std::string NpyHeader(char kind, size_t size,
                      const std::vector<int64_t>& shape) {
  constexpr size_t kPrefixBytes = 10;
  std::string text = absl::StrCat(
      "{'descr': '", size == 1 ? "|" : "<", std::string(1, kind), size,
      "', 'fortran_order': False, 'shape': (", absl::StrJoin(shape, ", "),
      shape.size() == 1 ? "," : "", "), }");
  text.append(63 - ((kPrefixBytes + text.size()) % 64), ' ');
  text += '\n';
  std::string header("\x93NUMPY\x01\x00", 8);
  header += static_cast<char>(text.size() & 0xff);
  header += static_cast<char>(text.size() >> 8);
  return header + text;
}

absl::StatusOr<NpyFile> ToNpy(const calls::Value& value) {
  NpyFile file = {.type = value.Describe()};
  if (value.kind != calls::Value::Kind::kTensor &&
      value.kind != calls::Value::Kind::kScalar) {
    return Invalid("it is ", file.type, ", not a tensor");
  }
  ASSIGN_OR_RETURN(const Tensor tensor, value.AsTensor());
  const ScalarType type = tensor.type();
  if (const char kind = NumpyKind(type); kind != '\0') {
    file.bytes = absl::StrCat(
        NpyHeader(kind, ElementSize(type), tensor.sizes()), tensor.data());
    if (!value.type.scalar) {
      file.note = "its elements are opaque, so its bytes were saved as uint8";
    }
    return file;
  }
  const bool complex = type == ScalarType::kComplexHalf;
  const ScalarType part = complex ? ScalarType::kHalf : type;
  file.bytes = NpyHeader(complex ? 'c' : 'f', complex ? 8 : 4, tensor.sizes());
  file.note = absl::StrCat("NumPy has no ", value.type.name,
                           ", so it was widened without loss to ",
                           complex ? "complex64" : "float32");
  for (size_t at = 0; at < tensor.data().size(); at += ElementSize(part)) {
    const auto number =
        static_cast<float>(DecodeElement(part, &tensor.data()[at]));
    file.bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  return file;
}

}  // namespace

absl::StatusOr<NpyFile> CallValueAsNpy(const Bytes& payload, uint64_t call,
                                       const std::string& place) {
  calls::RecordingReader reader(payload);
  for (uint64_t index = 0;; ++index) {
    ASSIGN_OR_RETURN(const std::optional<calls::Frame> frame,
                     reader.NextCall(index == call ? calls::Data::kKeep
                                                   : calls::Data::kCheck));
    if (!frame) {
      return absl::NotFoundError(
          absl::StrCat("there is no call ", call, ": the recording has ",
                       Counted(index, "call"), ", counted from 0"));
    }
    if (index < call) continue;
    const std::string subject = absl::StrCat("call ", call);
    ASSIGN_OR_RETURN(const calls::Value* value,
                     About(subject, calls::FindValue(*frame, place)));
    return About(absl::StrCat(subject, ", ", place), ToNpy(*value));
  }
}

}  // namespace fleetprof
