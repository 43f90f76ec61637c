#include "server/app/server.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/hash.h"
#include "fleetprof/v1/admin.pb.h"
#include "fleetprof/v1/ingest.pb.h"
#include "fleetprof/v1/runs.pb.h"
#include "proto/rpc/channel.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

using ::testing::HasSubstr;

// A server, and a client whose token can be revoked.
class ServerTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK_AND_ASSIGN(server_, Server::Start({.data = testing::NewFolder(),
                                                 .grpc = "127.0.0.1:0",
                                                 .http = "127.0.0.1:0"}));
    const ChannelOptions open = {.address = server_->grpc_address(), .tls = {}};
    v1::CreateTokenRequest request;
    request.mutable_token()->set_name("own");
    request.mutable_token()->set_role(v1::Token::ROLE_ADMIN);
    secret_ = Connect(open)
                  ->Call<v1::CreateTokenResponse>("Admin/CreateToken", request)
                  .value()
                  .secret();
    channel_ = Connect({open.address, secret_, {}});
  }

  void Revoke() {
    v1::RevokeTokenRequest request;
    request.set_name("own");
    ASSERT_OK(channel_->Call<v1::Token>("Admin/RevokeToken", request));
  }

  // Sends a request's head, which ends with `more`.
  void BeginHttp(const std::string& request, const std::string& more = "") {
    const std::string url = server_->web_address();
    uint32_t port = 0;
    ASSERT_TRUE(absl::SimpleAtoi(
        absl::StripSuffix(url.substr(url.rfind(':') + 1), "/"), &port));
    const sockaddr_in address = {
        AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    http_ = Descriptor(socket(AF_INET, SOCK_STREAM, 0));
    ASSERT_EQ(connect(http_.get(), reinterpret_cast<const sockaddr*>(&address),
                      sizeof(address)),
              0);
    Send(absl::StrCat(
        request, " HTTP/1.1\r\nConnection: close\r\nAuthorization: Bearer ",
        secret_, "\r\n", more, "\r\n"));
  }

  void Send(const std::string& bytes) {
    ASSERT_OK(WriteAll(http_.get(), bytes, "the socket"));
  }

  // Empty once the response has ended.
  std::string Receive() {
    std::string bytes(64 * kKiB, '\0');
    bytes.resize(
        std::max<ssize_t>(0, recv(http_.get(), bytes.data(), bytes.size(), 0)));
    return bytes;
  }

  std::unique_ptr<Server> server_;
  std::string secret_;
  std::unique_ptr<Channel> channel_;
  Descriptor http_;
};

TEST_F(ServerTest, RevokingEndsAPushOverHttp) {
  const std::string dump = testing::Slurp("examples/samples/mlp_x10.etdp");
  BeginHttp("POST /api/v1/push",
            absl::StrCat("Expect: 100-continue\r\nContent-Length: ",
                         dump.size(), "\r\n"));
  ASSERT_THAT(Receive(), HasSubstr("100 Continue"));
  Revoke();
  Send(dump);
  EXPECT_THAT(Receive(), HasSubstr("401 Unauthorized"));
}

TEST_F(ServerTest, RevokingEndsDownloads) {
  constexpr size_t kPieces = 48;  // More than the buffers on the way hold.
  v1::UploadArtifactRequest piece;
  piece.set_data(std::string(kMiB, 'x'));
  piece.set_sha256(Sha256Hex(std::string(kPieces * kMiB, 'x')));
  const auto upload =
      channel_->Open("Ingest/UploadArtifact", absl::InfiniteDuration());
  for (size_t i = 0; i < kPieces; ++i) ASSERT_TRUE(upload->Write(piece));
  upload->WritesDone();
  v1::UploadArtifactResponse stored;
  ASSERT_TRUE(upload->Read(&stored));
  ASSERT_OK(upload->Finish());

  v1::DownloadArtifactRequest request;
  request.set_sha256(piece.sha256());
  const auto download =
      channel_->Open("Query/DownloadArtifact", absl::InfiniteDuration());
  ASSERT_TRUE(download->Write(request));
  v1::Chunk chunk;
  ASSERT_TRUE(download->Read(&chunk));
  BeginHttp("GET /api/v1/DownloadArtifact?sha256=" + piece.sha256());
  ASSERT_THAT(Receive(), HasSubstr("200 OK"));
  Revoke();
  while (download->Read(&chunk)) {
  }
  EXPECT_FAILS(download->Finish(), kUnauthenticated, "revoked");
  size_t bytes = 0;
  while (const size_t more = Receive().size()) bytes += more;
  EXPECT_LT(bytes, (kPieces - 1) * kMiB);
}

TEST_F(ServerTest, AClientKeyAloneDoesNotConnectInTheClear) {
  const auto channel =
      Connect({server_->grpc_address(), secret_, {.key_file = "client.key"}});
  EXPECT_FAILS(channel->Call<v1::ListRunsResponse>("Query/ListRuns",
                                                   v1::ListRunsRequest()),
               kUnauthenticated, "go together");
}

}  // namespace
}  // namespace fleetprof
