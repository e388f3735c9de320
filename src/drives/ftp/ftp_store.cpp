#include "drives/ftp/ftp_store.h"

#include <ctime>

#include "core/login.h"
#include "core/text.h"
#include "drives/remote/folder_store.h"
#include "drives/remote/transfer.h"

namespace tablepub {
namespace {

constexpr const char* kImplicitTlsPort = "990";

struct Reply {
  bool ok() const { return code / 100 == 2; }
  std::optional<std::string> refusal() const {
    return ok() ? std::nullopt : std::optional(fmt::format("{} {}", code, text));
  }
  bool is_unknown_command() const { return code == 500 || code == 502; }
  // Servers have one code for what is missing and what is forbidden.
  bool is_forbidden() const {
    const std::string words = ascii_lower(text.substr(0, 60));
    return code == 530 || words.contains("denied") || words.contains("privileg");
  }

  int code = 0;
  std::string text;
};

Reply last_reply(const Transfer& transfer) {
  const std::string_view line = transfer.lines.empty() ? "" : std::string_view(transfer.lines.back());
  return {to_number<int>(line.substr(0, 3)).value_or(0), std::string(line.substr(std::min<size_t>(4, line.size())))};
}

Entry file_entry(std::string path, const std::string& size, const std::string& modified) {
  std::tm parts{};
  const time_t seconds =
      strptime(modified.substr(0, 14).c_str(), "%Y%m%d%H%M%S", &parts) != nullptr ? timegm(&parts) : 0;
  return {std::move(path), Entry::Kind::kFile, to_number<int64_t>(size).value_or(0),
          Instant(std::chrono::seconds(seconds)), fmt::format("{}:{}", size, seconds)};
}

// Paths start in the folder of the login, unless they start with a second slash.
class FtpStore : public FolderStore {
 public:
  explicit FtpStore(std::unique_ptr<Link> own_link)
      : FolderStore(std::move(own_link), {.connections = 4, .read_bytes = 16 << 20}) {
    if (link->url.hosts.size() != 1) wrong_usage("name the server, as in ftp://USER@HOST/PATH.");
    const auto& [name, port] = link->url.hosts[0];
    has_tls_ = scheme_of(link->location) == "ftps";
    const bool is_implicit = has_tls_ && (port == kImplicitTlsPort || link->flag("implicit_tls"));
    server_ = fmt::format("{}://{}{}{}/", is_implicit ? "ftps" : "ftp", name.contains(':') ? '[' + name + ']' : name,
                          port.empty() ? "" : ":", port);
    std::string answer;
    try {
      answer = command("log in to", top_of(without_options(link->location)), "PWD").text;
    } catch (const Error&) {
      if (!is_login_denied_ || !ask_for_password(link->url, link->location, link->context)) throw;
      answer = command("log in to", top_of(without_options(link->location)), "PWD").text;
    }
    const size_t quote = answer.find('"');
    home_ = quote < answer.rfind('"')
                ? replace_all(answer.substr(quote + 1, answer.rfind('"') - quote - 1), "\"\"", "\"")
                : "";
    if (!home_.ends_with('/')) home_ += '/';
  }

  std::optional<Entry> stat(const std::string& path) override {
    const std::string own = on_server(path);
    const Reply size = path.ends_with('/') ? Reply{550} : command("look at", path, "SIZE " + own);
    if (size.ok()) return file_entry(path, size.text, command("look at", path, "MDTM " + own).text);
    const Reply entered = command("look at", path, "CWD " + own);
    // A file that is busy or secret must not pass for a missing one, which could be replaced.
    for (const Reply& reply : {size, entered}) {
      if (!entered.ok() && (reply.code != 550 || reply.is_forbidden()))
        link->refuse("look at " + path, *reply.refusal());
    }
    return entered.ok() ? std::optional(Entry{path, Entry::Kind::kFolder}) : std::nullopt;
  }

  std::vector<Entry> children(const std::string& folder, const std::string& /*start*/) override {
    std::string listing;
    const auto list = [&](const char* verb) {
      return run("list " + folder, on_server(folder), [&](Transfer& transfer) {
        transfer.set(CURLOPT_CUSTOMREQUEST, verb);
        transfer.on_data = [&](std::string_view bytes) { listing += bytes; };
        listing.clear();
      });
    };
    Reply reply = has_mlsd_ ? list("MLSD") : Reply{500};
    // vsftpd and IIS have only the older command, which gives bare names.
    if (reply.is_unknown_command()) has_mlsd_ = false;
    const bool has_facts = !reply.is_unknown_command();
    if (!has_facts) reply = list("NLST");
    if (!reply.ok() && !ascii_lower(reply.text).starts_with("no files") && stat(folder)) {
      // It may have been made just now.
      reply = list(has_facts ? "MLSD" : "NLST");
      if (!reply.ok() && stat(folder)) link->refuse("list " + folder, *reply.refusal());
    }
    std::vector<Entry> entries;
    for (std::string line : split(listing, '\n')) {
      if (line.ends_with('\r')) line.pop_back();
      const std::string name = line.substr(has_facts ? line.find(' ') + 1 : line.rfind('/') + 1);
      if (name.empty() || name == "." || name == ".." || name.contains('/')) continue;
      std::map<std::string, std::string> facts;
      for (const std::string& fact : split(has_facts ? ascii_lower(line.substr(0, line.find(' '))) : "", ';'))
        facts[fact.substr(0, fact.find('='))] = fact.substr(fact.find('=') + 1);
      if (facts["type"] == "cdir" || facts["type"] == "pdir") continue;
      auto entry = facts["type"] == "dir" ? Entry{folder + name, Entry::Kind::kFolder}
                   : facts["type"] == "file" && facts.contains("size") && facts.contains("modify")
                       ? file_entry(folder + name, facts["size"], facts["modify"])
                       : stat(folder + name);
      // A lock may be renamed between the listing and the look at it, and must still be seen.
      if (!entry && !has_facts && folder.ends_with("/lock/")) entry = Entry{folder + name};
      if (entry) entry->is_link = facts["type"].contains("link");
      if (entry) entries.push_back(std::move(*entry));
    }
    return entries;
  }

  std::string read(const Entry& file, int64_t offset, int64_t size) override {
    std::string bytes;
    const Reply reply = run("read " + file.path, on_server(file.path), [&](Transfer& transfer) {
      // Breaking off before the end costs the connection.
      if (offset > 0 || size < file.size)
        transfer.set(CURLOPT_RANGE,
                     fmt::format("{}-{}", offset, offset + size < file.size ? std::to_string(offset + size - 1) : ""));
      transfer.on_data = [&](std::string_view some) { bytes += some.substr(0, size + 1 - bytes.size()); };
      bytes.clear();
      bytes.reserve(size);
    });
    if (!is_still(file)) return "";
    if (!reply.ok()) link->refuse("read " + file.path, *reply.refusal());
    return bytes;
  }

 private:
  // A server cannot tell a broken connection from the end of the file, so the size is checked.
  Refusal write_file(const std::string& path, Body& body) override {
    return link->retry("write " + path, [&] {
      int64_t sent = 0;
      const Reply reply =
          run_once("write " + path, on_server(path), [&](Transfer& transfer) { transfer.upload(body, -1); }, &sent);
      const Reply size = reply.ok() && sent > 0 ? command("write", path, "SIZE " + on_server(path)) : Reply();
      if (size.ok() && to_number<int64_t>(size.text) != sent) throw Hiccup{"the server kept only a part"};
      return reply.refusal();
    });
  }

  Refusal rename(const std::string& from, const std::string& to, bool /*replace*/) override {
    return commands("rename " + from, {"RNFR " + on_server(from), "RNTO " + on_server(to)}).refusal();
  }

  // Most servers do, but none says so.
  bool replaces_in_one_step(const std::string& /*work*/) override { return false; }
  Refusal make_folder(const std::string& path) override {
    return command("make", path, "MKD " + on_server(path)).refusal();
  }
  Refusal remove_file(const std::string& path) override {
    return command("remove", path, "DELE " + on_server(path)).refusal();
  }
  Refusal remove_folder(const std::string& path) override {
    return command("remove", path, "RMD " + on_server(path)).refusal();
  }

  std::string on_server(const std::string& path) const {
    const std::string own = below_top(path);
    return own.starts_with('/') ? own : home_ + own;
  }

  Reply command(const char* verb, const std::string& path, const std::string& line) {
    // Some servers tell a size only in binary mode.
    return commands(fmt::format("{} {}", verb, path),
                    line.starts_with("SIZE") ? std::vector<std::string>{"TYPE I", line} : std::vector{line});
  }

  Reply commands(const std::string& what, const std::vector<std::string>& lines) {
    // libcurl may send commands of its own, but none after these.
    return run(what, "/", [&](Transfer& transfer) {
      transfer.set(CURLOPT_NOBODY, 1L);
      transfer.set_list(CURLOPT_POSTQUOTE, lines);
    });
  }

  Reply run(const std::string& what, const std::string& path, const std::function<void(Transfer&)>& prepare) {
    return link->retry(what, [&] { return run_once(what, path, prepare); });
  }

  Reply run_once(const std::string& what, const std::string& path, const std::function<void(Transfer&)>& prepare,
                 int64_t* sent = nullptr) {
    const auto connect = [&] { return std::make_unique<Transfer>(*link); };
    return transfers_.with(connect, [&](Transfer& transfer) {
      transfer.start(server_ + "%2F" + url_escaped(path.substr(1), /*is_path=*/true), "ftp,ftps");
      transfer.set(CURLOPT_FTP_FILEMETHOD, long{CURLFTPMETHOD_NOCWD});
      transfer.set(CURLOPT_USE_SSL, long{has_tls_ ? CURLUSESSL_ALL : CURLUSESSL_NONE});
      transfer.set(CURLOPT_NETRC, long{link->url.password ? CURL_NETRC_IGNORED : CURL_NETRC_OPTIONAL});
      if (!link->url.user.empty()) transfer.set(CURLOPT_USERNAME, link->url.user);
      if (link->url.password) transfer.set(CURLOPT_PASSWORD, *link->url.password);
      prepare(transfer);
      const CURLcode code = transfer.run();
      Reply reply = last_reply(transfer);
      if (sent != nullptr) *sent = transfer.sent;
      if (code == CURLE_OK) return reply.ok() ? reply : Reply{200};
      // The server is busy or full of connections, or the one for the data failed.
      if (reply.code == 421 || reply.code == 425 || reply.code == 426 || reply.code == 451 ||
          (code == CURLE_LOGIN_DENIED && !home_.empty()))
        throw Hiccup{*reply.refusal()};
      is_login_denied_ = code == CURLE_LOGIN_DENIED;
      if (is_login_denied_) link->refuse(what, *reply.refusal() + (link->url.password ? "" : kPasswordHint));
      if (reply.code < 400 || code == CURLE_USE_SSL_FAILED) link->refuse(what, transfer.why(code));
      return reply;
    });
  }

  std::string server_;
  std::string home_;
  bool has_tls_ = false;
  std::atomic<bool> has_mlsd_ = true;
  std::atomic<bool> is_login_denied_ = false;
  Pool<Transfer> transfers_;
};

}  // namespace

std::unique_ptr<Store> open_ftp(const std::string& location, Context& context) {
  return std::make_unique<FtpStore>(
      std::make_unique<Link>(location, std::vector<std::string>{"ca_file", "implicit_tls"}, context));
}

}  // namespace tablepub
