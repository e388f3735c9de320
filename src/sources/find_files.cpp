#include "sources/find_files.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_set>

#include "core/error.h"
#include "core/text.h"
#include "drives/drive.h"
#include "drives/local/file.h"
#include "formats/format.h"
#include "formats/hive_layout.h"
#include "formats/zip/zip_archive.h"

namespace tablepub {
namespace {

// Copies what `read` gives, until that is nothing, to a temporary file.
InputFile spool(const std::string& name, Context& context, const std::function<size_t(std::span<char>)>& read) {
  const auto copy = std::make_shared<File>(File::temporary(context.temp_dir()));
  std::string block(1 << 20, '\0');
  int64_t size = 0;
  for (size_t got = 1; got > 0; size += static_cast<int64_t>(got)) {
    got = read(block);
    // Ctrl-C also ends a pipe's writer, and what it wrote so far is not the input.
    context.check_stop();
    copy->write(std::string_view(block).substr(0, got));
  }
  return temporary_input(name, size, copy);
}

InputFile spool_pipe(const File& pipe, const std::string& name, Context& context) {
  return spool(name, context, [&](std::span<char> block) -> size_t {
    // A silent pipe must not keep the job from being cancelled.
    for (;; context.check_stop()) {
      if (pollfd ready{pipe.descriptor(), POLLIN, 0}; ::poll(&ready, 1, 100) <= 0) continue;
      const ssize_t got = ::read(pipe.descriptor(), block.data(), block.size());
      if (got >= 0) return got;
      if (errno != EINTR && errno != EAGAIN) fail_errno("read", name);
    }
  });
}

// A workbook is a zip archive too.
bool is_archive(const InputFile& file) {
  if (ascii_lower(file.name).ends_with(".zip")) return true;
  if (hive::is_data_file(file.name.substr(file.name.rfind('/') + 1)) || format_of_path(file.name).format != nullptr ||
      unwrap(file.open()->Read(4), file.name)->ToString() != kZipMagic)
    return false;
  return std::ranges::none_of(list_zip(file), [](const ZipMember& member) {
    return member.path == "[Content_Types].xml" || member.path == "mimetype";
  });
}

// Tells the data files of a folder or an archive from what else lies there.
class DataFiles {
 public:
  explicit DataFiles(std::span<const std::string> paths)
      : has_plain_data_(std::ranges::any_of(paths, [](const std::string& path) {
          return hive::is_data_file(path) && !hive::could_be_metadata(path);
        })) {}

  bool takes(const std::string& path) {
    const bool is_data = hive::is_data_file(path) && (!has_plain_data_ || !hive::could_be_metadata(path));
    const bool looks_like_data = path.starts_with('_') && !path.contains('/') && hive::is_data_file(path.substr(1));
    if (!is_data && (looks_like_data || !hive::is_hidden(path))) others_.push_back(printable(path, 200));
    return is_data;
  }

  void tell(const std::string& place, Context& context) const {
    if (!others_.empty())
      context.note(
          fmt::format("passed over what is hidden or does not look like data in {}: {}.", place, list_some(others_)));
  }

 private:
  bool has_plain_data_;
  std::vector<std::string> others_;
};

class Finder {
 public:
  explicit Finder(Context& context) : context_(context) {}

  std::vector<FoundFile> find() && {
    for (const std::string& source : context_.job().sources) add_source(source);
    if (!too_new_.empty()) {
      if (found_.empty()) fail("every input file is newer than --min-age: {}.", list_some(too_new_));
      context_.note(fmt::format("skipped as newer than --min-age: {}.", list_some(too_new_)));
    }
    return std::move(found_);
  }

 private:
  void add_source(const std::string& source) {
    if (source == "-") {
      add_file(spool_pipe(File::duplicate(STDIN_FILENO, "standard input"), "standard input", context_), "");
      return;
    }
    const auto [owner, path] = locate(source, context_);
    const Drive& drive = *owner;
    if (path.empty()) wrong_usage("a source's name is empty.");
    if (const auto entry = drive.stat(path)) {
      if (!add(drive, *entry))
        fail("the folder {} has no data files. To read others, name them with a glob such as '{}'.", path,
             (fs::path(path) / "*").string());
      return;
    }
    if (path.find_first_of("*?[{") == std::string::npos) {
      std::vector<std::string> beside;
      // On a server, the right to read need not come with the right to list.
      for (const Entry& other :
           is_local(source) ? drive.glob(fs::path(path).parent_path() / "*") : std::vector<Entry>())
        beside.push_back(other.path);
      fail("{} does not exist.{}", path, did_you_mean(path, beside));
    }
    auto matches = drive.glob(path);
    std::ranges::sort(matches, {}, &Entry::path);
    const size_t fixed = path.rfind('/', path.find_first_of("*?[{")) + 1;
    bool any = false;
    for (const Entry& entry : matches) {
      const std::string& match = entry.path;
      // A bare * does not mean markers such as _SUCCESS.
      const bool marker = path.ends_with('*') && !path.substr(fixed).starts_with('_') &&
                          hive::is_hidden(match.substr(match.rfind('/') + 1)) && !match.substr(fixed).contains('.');
      if (!marker) any |= add(drive, entry);
    }
    if (!any) fail("no file matches {}.", path);
  }

  bool add(const Drive& drive, const Entry& entry) {
    if (entry.kind == Entry::Kind::kFolder)
      return add_folder(drive, entry.path.ends_with('/') ? entry.path : entry.path + '/');
    const auto min_age = context_.job().read.min_age;
    if (entry.kind == Entry::Kind::kStream) {
      add_file(spool_pipe(File(entry.path, O_RDONLY | O_NONBLOCK), entry.path, context_), "");
    } else if (min_age.count() > 0 && entry.modified > std::chrono::system_clock::now() - min_age) {
      too_new_.push_back(entry.path);
    } else if (seen_
                   .insert(entry.identity +
                           (is_local(entry.path) ? fs::path(entry.path).filename().string() : entry.path))
                   .second) {
      add_file(drive.input(entry), entry.path);
    } else {
      context_.note(fmt::format("{} is named more than once, and is read once.", entry.path));
    }
    return true;
  }

  bool add_folder(const Drive& drive, const std::string& folder) {
    const std::string& archive = context_.job().read.archive_to;
    const auto real = [](const std::string& path) {
      return is_local(path) ? fs::weakly_canonical(fs::absolute(path)) : fs::path(path);
    };
    const std::string archived = archive.empty() ? "" : (real(path_of(archive)) / "").string();
    const auto entries = drive.list(folder);
    std::vector<std::string> paths;
    for (const Entry& entry : entries) paths.push_back(entry.path.substr(folder.size()));
    DataFiles data(paths);
    bool any = false;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (!archive.empty() && real(entries[i].path).string().starts_with(archived)) continue;
      if (data.takes(paths[i])) any |= add(drive, entries[i]);
    }
    data.tell(folder, context_);
    return any;
  }

  void add_file(InputFile file, const std::string& path) {
    if (!is_archive(file)) return found_.push_back({std::move(file), path});
    std::vector<ZipMember> members = list_zip(file);
    std::erase_if(members, [](const ZipMember& member) {
      return member.path.starts_with("__MACOSX/") || member.path.ends_with(".DS_Store");
    });
    std::vector<std::string> paths;
    for (const ZipMember& member : members) paths.push_back(member.path.substr(member.path.starts_with("./") ? 2 : 0));
    DataFiles data(paths);
    const size_t before = found_.size();
    for (size_t i = 0; i < members.size(); ++i) {
      if (members.size() > 1 && !data.takes(paths[i])) continue;
      InputFile& member = members[i].file;
      if (ascii_lower(member.name).ends_with(".zip"))
        fail("{} is an archive inside an archive. Unpack the outer one first.", member.name);
      // Only text is read from start to end.
      if (const Format* format = format_of_input(member, context_.job().read.format).format; !format->is_text()) {
        member = spool(member.name, context_, [&, stream = member.open()](std::span<char> block) {
          return unwrap(stream->Read(std::ssize(block), block.data()), member.name);
        });
      }
      found_.push_back({std::move(member), path});
    }
    if (found_.size() == before)
      fail("{} has no data files{}{}.", file.name, paths.empty() ? "" : ", only ", printable(list_some(paths), 400));
    data.tell(file.name, context_);
  }

  Context& context_;
  std::vector<FoundFile> found_;
  std::unordered_set<std::string> seen_;
  std::vector<std::string> too_new_;
};

}  // namespace

std::vector<FoundFile> find_files(Context& context) { return Finder(context).find(); }

}  // namespace tablepub
