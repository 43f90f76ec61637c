#ifndef FLEETPROF_PROTO_RPC_WIRE_H_
#define FLEETPROF_PROTO_RPC_WIRE_H_

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/proto_buffer_reader.h>
#include <grpcpp/support/slice.h>

#include <climits>
#include <cstdint>
#include <optional>

#include "google/protobuf/message.h"

// Messages as gRPC's generic calls carry them.
namespace fleetprof {

// Nothing if it is too large.
inline std::optional<grpc::ByteBuffer> ToWire(
    const google::protobuf::Message& message) {
  const size_t size = message.ByteSizeLong();
  if (size > INT_MAX) return std::nullopt;
  grpc::Slice slice(size);
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return grpc::ByteBuffer(&slice, 1);
}

// Empties `bytes`.
inline bool FromWire(grpc::ByteBuffer& bytes,
                     google::protobuf::Message* message) {
  grpc::ByteBuffer taken;
  taken.Swap(&bytes);
  grpc::ProtoBufferReader reader(&taken);
  return reader.status().ok() && message->ParseFromZeroCopyStream(&reader);
}

}  // namespace fleetprof

#endif  // FLEETPROF_PROTO_RPC_WIRE_H_
