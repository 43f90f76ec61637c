#include "agent/serial/port.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>

#include "base/limits.h"
#include "base/status.h"

namespace fleetprof::serial {
namespace {

absl::Status Configure(int fd, const std::string& path, int64_t baud) {
  // Two readers of one port would each get half of the bytes.
  if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return absl::UnavailableError(path + ": another program is using it");
  }
  termios settings = {};
  if (tcgetattr(fd, &settings) != 0) return ErrnoStatus(path);
  cfmakeraw(&settings);
  // Some boards reset when the modem lines drop, so closing leaves them up.
  settings.c_cflag &= ~(CSTOPB | CRTSCTS | HUPCL);
  settings.c_cflag |= CLOCAL | CREAD;
  settings.c_iflag &= ~IXOFF;
  if (cfsetspeed(&settings, baud) != 0) {
    return Invalid("--baud: ", baud,
                   " is not a standard rate such as 115200 or 921600");
  }
  if (tcsetattr(fd, TCSANOW, &settings) != 0) return ErrnoStatus(path);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Port> Port::Open(const std::string& path, int64_t baud) {
  if (path == "-") {
    return Port(path, Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)),
                false);
  }
  ASSIGN_OR_RETURN(Descriptor file,
                   OpenFile(path, O_RDONLY | O_NOCTTY | O_NONBLOCK));
  const bool is_serial = isatty(file.get()) != 0;
  if (is_serial) RETURN_IF_ERROR(Configure(file.get(), path, baud));
  return Port(path, std::move(file), is_serial);
}

bool Port::is_file() const {
  struct stat file = {};
  return path_ != "-" && fstat(file_.get(), &file) == 0 &&
         S_ISREG(file.st_mode);
}

absl::StatusOr<std::string> Port::Read(absl::Duration timeout) {
  pollfd readable = {.fd = file_.get(), .events = POLLIN};
  const timespec wait = absl::ToTimespec(timeout);
  if (ppoll(&readable, 1, &wait, nullptr) <= 0) return "";
  std::string bytes(64 * kKiB, '\0');
  const ssize_t size = read(file_.get(), bytes.data(), bytes.size());
  if (size > 0) return bytes.substr(0, size);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return "";
  if (is_serial_) return absl::UnavailableError(path_ + " was disconnected");
  return size == 0 ? absl::OutOfRangeError("the end") : ErrnoStatus(path_);
}

}  // namespace fleetprof::serial
