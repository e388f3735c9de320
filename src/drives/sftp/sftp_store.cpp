#include "drives/sftp/sftp_store.h"

#include <array>

#include "core/bytes.h"
#include "core/text.h"
#include "drives/remote/folder_store.h"
#include "drives/sftp/ssh_session.h"

namespace tablepub {
namespace {

using Status = unsigned long;
using Handle = std::unique_ptr<LIBSSH2_SFTP_HANDLE, int (*)(LIBSSH2_SFTP_HANDLE*)>;

// The library sends all of a call's bytes before it waits for an answer.
constexpr size_t kBytesUnderWay = 2 << 20;

bool is_missing(Status status) {
  return status == LIBSSH2_FX_NO_SUCH_FILE || status == LIBSSH2_FX_NO_SUCH_PATH || status == LIBSSH2_FX_NOT_A_DIRECTORY;
}

std::optional<std::string> refusal_of(Status status) {
  if (status == LIBSSH2_FX_OK) return std::nullopt;
  return is_missing(status) ? "there is no such file or folder"
         : status == LIBSSH2_FX_PERMISSION_DENIED
             ? "permission denied"
             : fmt::format("the server reports a failure (status {}); its disk may be full", status);
}

// Paths start at the server's root, or with ~/ in the user's home.
std::string on_server(const std::string& path) {
  std::string own = '/' + below_top(path);
  if (own.starts_with("/~/") || own == "/~") own = '.' + own.substr(2);
  if (own.size() > 1 && own.ends_with('/')) own.pop_back();
  return own;
}

Entry entry_of(std::string path, const LIBSSH2_SFTP_ATTRIBUTES& facts) {
  return {.path = std::move(path),
          .kind = LIBSSH2_SFTP_S_ISDIR(facts.permissions) ? Entry::Kind::kFolder : Entry::Kind::kFile,
          .size = static_cast<int64_t>(facts.filesize),
          .modified = Instant(std::chrono::seconds(facts.mtime)),
          .identity = fmt::format("{}:{}", facts.filesize, facts.mtime),
          .permissions = facts.permissions & 0777};
}

Handle open(SshSession& session, const std::string& path, unsigned long flags, int kind = LIBSSH2_SFTP_OPENFILE) {
  const std::string own = on_server(path);
  return {libssh2_sftp_open_ex(session.sftp(), own.data(), own.size(), flags, 0666, kind), libssh2_sftp_close_handle};
}

Status status_after(SshSession& session, ssize_t result) { return result >= 0 ? LIBSSH2_FX_OK : session.failure(); }

class SftpStore : public FolderStore {
 public:
  explicit SftpStore(std::unique_ptr<Link> own_link)
      : FolderStore(std::move(own_link), {.connections = 4, .read_bytes = 8 << 20}) {
    if (link->url.hosts.size() != 1) wrong_usage("name the server, as in sftp://USER@HOST/PATH.");
    // The first login may ask for a password, so it is made before there are threads.
    run("log in to " + top_of(without_options(link->location)), [](SshSession&) { return LIBSSH2_FX_OK; });
  }

  std::optional<Entry> stat(const std::string& path) override {
    LIBSSH2_SFTP_ATTRIBUTES facts{};
    const std::string own = on_server(path);
    const Status status =
        call("look at " + path, [&](LIBSSH2_SFTP* sftp) { return libssh2_sftp_stat(sftp, own.c_str(), &facts); });
    if (is_missing(status)) return std::nullopt;
    require(status, "look at " + path);
    return entry_of(path, facts);
  }

  std::vector<Entry> children(const std::string& folder, const std::string& /*start*/) override {
    std::vector<Entry> entries;
    const Status status = run("list " + folder, [&](SshSession& session) {
      entries.clear();
      const Handle handle = open(session, folder, 0, LIBSSH2_SFTP_OPENDIR);
      std::array<char, 4096> name{};
      int size = handle ? 1 : -1;
      while (size > 0) {
        LIBSSH2_SFTP_ATTRIBUTES facts{};
        size = libssh2_sftp_readdir(handle.get(), name.data(), name.size(), &facts);
        const std::string own(name.data(), std::max(size, 0));
        if (own.empty() || own == "." || own == ".." || own.contains('/')) continue;
        entries.push_back(entry_of(folder + own, facts));
        entries.back().is_link = LIBSSH2_SFTP_S_ISLNK(facts.permissions);
      }
      return status_after(session, size);
    });
    if (!is_missing(status)) require(status, "list " + folder);
    std::erase_if(entries, [&](Entry& entry) {
      const auto target = entry.is_link ? stat(entry.path) : std::nullopt;
      if (target) (entry = *target).is_link = true;
      return entry.is_link && !target;
    });
    return entries;
  }

  std::string read(const Entry& file, int64_t offset, int64_t size) override {
    std::string bytes(size, '\0');
    int64_t filled = 0;
    const Status status = run("read " + file.path, [&](SshSession& session) {
      const Handle handle = open(session, file.path, LIBSSH2_FXF_READ);
      if (!handle) return session.failure();
      libssh2_sftp_seek64(handle.get(), offset + filled);
      ssize_t got = 1;
      // The library asks for four times as much as it is told to.
      for (; got > 0 && filled < size; filled += std::max<ssize_t>(got, 0))
        got = libssh2_sftp_read(
            handle.get(), &bytes[filled],
            std::clamp<int64_t>((size - filled) / 4, std::min<int64_t>(size - filled, 32 << 10), kBytesUnderWay / 4));
      return status_after(session, got);
    });
    if (!is_missing(status)) require(status, "read " + file.path);
    bytes.resize(is_still(file) ? filled : 0);
    return bytes;
  }

  // A server that keeps no permissions has none to lose.
  void inherit(const Staged& file, const Entry& old) override {
    LIBSSH2_SFTP_ATTRIBUTES facts{.flags = LIBSSH2_SFTP_ATTR_PERMISSIONS, .permissions = old.permissions.value_or(0)};
    const std::string own = on_server(file.hidden);
    if (facts.permissions != 0)
      call("write " + file.path, [&](LIBSSH2_SFTP* sftp) { return libssh2_sftp_setstat(sftp, own.c_str(), &facts); });
  }

 private:
  Refusal write_file(const std::string& path, Body& body) override {
    return refusal_of(run("write " + path, [&](SshSession& session) {
      Handle handle = open(session, path, LIBSSH2_FXF_WRITE | LIBSSH2_FXF_CREAT | LIBSSH2_FXF_TRUNC);
      if (!handle) return session.failure();
      // Each call returns what the server has confirmed, and the next must start with the rest.
      Bytes window;
      size_t confirmed = 0;
      int64_t offset = 0;
      for (bool ended = false; !ended || confirmed < window.size();) {
        if (link->cancelled()) link->context.check_stop();
        if (confirmed >= 2 * kBytesUnderWay) {
          std::memmove(window.data(), window.data() + confirmed, window.size() - confirmed);
          window.resize(window.size() - std::exchange(confirmed, 0));
        }
        while (!ended && window.size() - confirmed < kBytesUnderWay) {
          const size_t got = body.read(offset, {window.room(kBytesUnderWay / 8), kBytesUnderWay / 8});
          window.resize(window.size() + got);
          offset += static_cast<int64_t>(got);
          ended = got == 0;
        }
        const ssize_t sent = confirmed == window.size() ? 0
                                                        : libssh2_sftp_write(handle.get(), window.data() + confirmed,
                                                                             window.size() - confirmed);
        if (sent < 0) return session.failure();
        confirmed += sent;
      }
      const Status synced = offset == 0 ? LIBSSH2_FX_OK : status_after(session, libssh2_sftp_fsync(handle.get()));
      if (synced != LIBSSH2_FX_OK && synced != LIBSSH2_FX_OP_UNSUPPORTED && synced != LIBSSH2_FX_BAD_MESSAGE)
        return synced;
      return status_after(session, libssh2_sftp_close(handle.release()));
    }));
  }

  Status try_rename(const std::string& from, const std::string& to, bool replace) {
    const std::string old_name = on_server(from);
    const std::string new_name = on_server(to);
    return run("rename " + from, [&](SshSession& session) -> Status {
      const int result = replace ? libssh2_sftp_posix_rename(session.sftp(), old_name.c_str(), new_name.c_str())
                                 : libssh2_sftp_rename(session.sftp(), old_name.c_str(), new_name.c_str());
      // The library gives this one as it is, where the server has not announced the extension.
      return result == LIBSSH2_FX_OP_UNSUPPORTED ? result : status_after(session, result);
    });
  }

  // The plain rename of OpenSSH links and then unlinks, which is no single step.
  Refusal rename(const std::string& from, const std::string& to, bool replace) override {
    const bool is_lock = parent_of(from) == parent_of(to);
    const Status status = replace || is_lock ? try_rename(from, to, true) : LIBSSH2_FX_OP_UNSUPPORTED;
    return refusal_of(status == LIBSSH2_FX_OP_UNSUPPORTED ? try_rename(from, to, false) : status);
  }

  bool replaces_in_one_step(const std::string& work) override {
    return try_rename(work + "none", work + "neither", true) != LIBSSH2_FX_OP_UNSUPPORTED;
  }

  Refusal make_folder(const std::string& path) override {
    const std::string own = on_server(path);
    return refusal_of(
        call("make " + path, [&](LIBSSH2_SFTP* sftp) { return libssh2_sftp_mkdir(sftp, own.c_str(), 0777); }));
  }

  Refusal remove_file(const std::string& path) override {
    const std::string own = on_server(path);
    return refusal_of(
        call("remove " + path, [&](LIBSSH2_SFTP* sftp) { return libssh2_sftp_unlink(sftp, own.c_str()); }));
  }

  Refusal remove_folder(const std::string& path) override {
    const std::string own = on_server(path);
    return refusal_of(
        call("remove " + path, [&](LIBSSH2_SFTP* sftp) { return libssh2_sftp_rmdir(sftp, own.c_str()); }));
  }

  void require(Status status, const std::string& what) {
    if (const Refusal refusal = refusal_of(status)) link->refuse(what, *refusal);
  }

  Status call(const std::string& what, const std::function<int(LIBSSH2_SFTP*)>& action) {
    return run(what, [&](SshSession& session) { return status_after(session, action(session.sftp())); });
  }

  Status run(const std::string& what, const std::function<Status(SshSession&)>& action) {
    return link->retry(what, [&] {
      try {
        return sessions_.with([&] { return std::make_unique<SshSession>(*link, what); }, action);
      } catch (const Hiccup&) {
        sessions_.clear();
        throw;
      }
    });
  }

  Pool<SshSession> sessions_;
};

}  // namespace

std::unique_ptr<Store> open_sftp(const std::string& location, Context& context) {
  return std::make_unique<SftpStore>(
      std::make_unique<Link>(location, std::vector<std::string>{"key_file", "known_hosts", "host_key"}, context));
}

}  // namespace tablepub
