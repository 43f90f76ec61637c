// What is read must not depend on how the bytes are cut up on their way.
#include <random>

#include "base/status.h"
#include "server/transport/form_reader.h"
#include "server/transport/http_reader.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

using ::testing::ElementsAre;

absl::Status InPieces(
    absl::string_view bytes, uint32_t seed,
    const std::function<absl::Status(absl::string_view)>& add) {
  for (std::mt19937 random(seed); !bytes.empty();) {
    const absl::string_view piece =
        bytes.substr(0, 1 + (random() % (1 + seed)));
    RETURN_IF_ERROR(add(piece));
    bytes.remove_prefix(piece.size());
  }
  return absl::OkStatus();
}

// "METHOD path name=value body" for each whole request.
absl::StatusOr<std::vector<std::string>> Requests(absl::string_view bytes,
                                                  uint32_t seed) {
  HttpReader reader;
  std::vector<std::string> requests;
  std::string open;
  RETURN_IF_ERROR(
      InPieces(bytes, seed, [&](absl::string_view piece) -> absl::Status {
        for (reader.Add(piece);; requests.push_back(std::exchange(open, ""))) {
          if (open.empty()) {
            ASSIGN_OR_RETURN(const auto head, reader.TakeHead());
            if (!head) return absl::OkStatus();
            open = absl::StrCat(
                head->method, " ", head->path, " ",
                absl::StrJoin(head->parameters, "&", absl::PairFormatter(":")),
                " ");
          }
          ASSIGN_OR_RETURN(const std::string body, reader.TakeBody());
          open += body;
          if (!reader.has_whole_request()) return absl::OkStatus();
        }
      }));
  return requests;
}

TEST(HttpReaderTest, FindsRequestsHoweverTheyAreCut) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    EXPECT_THAT(
        Requests("GET /a%20b+?x=m%3D1=2+3&&y=100%&z HTTP/1.1\r\nHost: h\r\n\r\n"
                 "POST /p HTTP/1.1\r\nContent-Length: 6\r\n\r\nab\r\n\r\n"
                 "POST /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                 "2\r\nab\r\n3;x=y\r\ncde\r\n0\r\n\r\nGET /cut",
                 seed)
            .value(),
        ElementsAre("GET /a b+ x:m=1=2 3&y:100%&z: ", "POST /p  ab\r\n\r\n",
                    "POST /c  abcde"));
  }
}

TEST(HttpReaderTest, RefusesWhatIsNotHttpOrTooLong) {
  const std::string chunked =
      "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n";
  const std::string long_text(70'000, '0');
  for (const std::string& bytes :
       {std::string("hello\r\n\r\n"), chunked + "Content-Length: 1\r\n\r\n",
        chunked + "\r\nzz\r\n"}) {
    EXPECT_FAILS(Requests(bytes, 9), kInvalidArgument, "not HTTP");
  }
  for (const std::string& bytes :
       {"GET /" + long_text, chunked + "\r\n" + long_text}) {
    EXPECT_FAILS(Requests(bytes, 9000), kInvalidArgument, "64 KiB");
  }
}

TEST(FormReaderTest, FindsFilesHoweverTheyAreCut) {
  const std::string form =
      "--b\r\nContent-Disposition: form-data; name=\"f\"; "
      "filename=\"d/\xc3\xa9%22\"\r\n\r\n"
      "one\r\n--\r\n-b\r\n--b\r\nContent-Disposition: form-data; "
      "filename=\"e\"\r\n"
      "Content-Type: text/plain\r\n\r\n\r\n--b--\r\n";
  for (uint32_t seed = 0; seed < 200; ++seed) {
    std::vector<std::string> files;
    const FormReader::Sink sink = {[&](const std::string& name) {
                                     files.push_back(name + ":");
                                     return absl::OkStatus();
                                   },
                                   [&](absl::string_view data) {
                                     absl::StrAppend(&files.back(), data);
                                     return absl::OkStatus();
                                   }};
    FormReader reader =
        FormReader::Create("multipart/form-data; boundary=\"b\"", sink).value();
    const auto add = std::bind_front(&FormReader::Add, &reader);
    ASSERT_OK(InPieces(form.substr(0, form.size() - 3), seed, add));
    EXPECT_FAILS(reader.Finish(), kInvalidArgument, "cut short");
    ASSERT_OK(add(form.substr(form.size() - 3)));
    EXPECT_OK(reader.Finish());
    EXPECT_THAT(files, ElementsAre("d/\xc3\xa9\":one\r\n--\r\n-b", "e:"));
  }
}

}  // namespace
}  // namespace fleetprof
