// Records one value of every kind, for test_calls.py to read with PyYAML.

#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "fleetprof/call_recorder.h"

int main() {
  using fleetprof::CallElement;
  using V = fleetprof::CallValue;
  fleetprof::CallRecorder recorder;
  fleetprof::CallContext context = recorder.NewContext();
  context.LoadBuiltinModule("hal");
  context.LoadModule("../no", "bytes");

  fleetprof::PendingCall call = context.BeginCall("m.scalars");
  call.SetArguments({V::Integer(-128, 8), V::Integer(300, 16),
                     V::Integer(-7, 32), V::Integer(INT64_MAX), V::Bool(true),
                     V::Null(), V::List({V::List({}), V::Integer(1)})});
  call.Finish({V::Float(0.1, 32), V::Float(1e-5), V::Float(1e22), V::Float(3),
               V::Float(-INFINITY), V::Float(NAN)});

  std::vector<uint8_t> bytes(192);
  std::iota(bytes.begin(), bytes.end(), 0);
  const auto tensor = [&bytes](CallElement element, std::vector<int64_t> shape,
                               std::vector<int64_t> strides = {}) {
    return V::Tensor(element, std::move(shape), bytes.data(), bytes.size(),
                     std::move(strides));
  };
  call = context.BeginCall("m.tensors");
  call.SetArguments(
      {tensor(CallElement::kFloat32, {6, 8}), tensor(CallElement::kInt64, {}),
       tensor(CallElement::kUint8, {0, 4}), tensor(CallElement::kBool, {2}),
       tensor(CallElement::kFloat16, {3}), tensor(CallElement::kBfloat16, {3}),
       tensor(CallElement::kComplex64, {2})});
  call.Finish({tensor(CallElement::kInt16, {3, 2}, {1, 3})});

  context.BeginCall("null").Fail("é😀 \"x\"\n---\n\\ #: \x1b");
  return recorder.stats().recorded_calls == 3 ? 0 : 1;
}
