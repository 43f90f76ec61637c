#ifndef FLEETPROF_SCHEMA_CHROME_PATH_STREAM_H_
#define FLEETPROF_SCHEMA_CHROME_PATH_STREAM_H_

#include <rapidjson/stream.h>

#include <cstddef>

namespace fleetprof::chrome {

// A RapidJSON stream for text whose backslashes were not escaped, as PyTorch
// writes Windows paths. Each stands for itself unless a quote or another
// backslash follows.
class PathStream {
 public:
  using Ch = char;

  // `text` ends with a NUL. Strings are decoded into `copy`, which has the same
  // bytes everywhere else.
  PathStream(const char* text, char* copy) : text_(text), copy_(copy) {}

  char Peek() const { return text_[at_]; }
  char Take() {
    const char byte = text_[at_];
    escaping_ = byte == '\\' && !escaping_;
    const bool lone =
        escaping_ && text_[at_ + 1] != '"' && text_[at_ + 1] != '\\';
    if (!lone) ++at_;  // A lone one is given twice.
    return byte;
  }
  size_t Tell() const { return at_; }

  char* PutBegin() { return out_ = copy_ + at_; }
  void Put(char byte) { *out_++ = byte; }
  size_t PutEnd(const char* begin) const { return out_ - begin; }

 private:
  const char* text_;
  char* copy_;
  char* out_ = nullptr;
  size_t at_ = 0;
  bool escaping_ = false;
};

}  // namespace fleetprof::chrome

// RapidJSON finds where a number began only in a stream that it may copy.
template <>
struct rapidjson::StreamTraits<fleetprof::chrome::PathStream> {
  // NOLINTNEXTLINE(readability-identifier-naming)
  static constexpr int copyOptimization = 1;
};

#endif  // FLEETPROF_SCHEMA_CHROME_PATH_STREAM_H_
