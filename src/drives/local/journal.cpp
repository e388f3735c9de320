#include "drives/local/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "core/error.h"
#include "core/text.h"

namespace tablepub {
namespace {

using Step = Journal::Step;
using Kind = Step::Kind;

// The header, then for each step its kind, from, to and inode. Each field ends in a NUL, which no path holds.
constexpr std::string_view kHeader = "tablepub journal 1";

bool is_done(const Step& step) {
  if (step.kind == Kind::kRemove) return !status_of(step.to);
  if (step.kind != Kind::kExchange) return !status_of(step.from);
  const auto staged = status_of(step.from);
  return !staged || staged->st_ino != step.inode;
}

class Applier {
 public:
  explicit Applier(const Journal& journal) {
    for (const Step& step : journal.steps) {
      if (step.kind == Kind::kRemove) removals_.insert(step.to);
    }
  }

  void apply(const Step& step, bool recovering) {
    if (step.kind == Kind::kExchange) {
      if (!is_done(step) && !try_exchange(step.from, step.to)) fail_errno("exchange the folder", step.to.native());
      touched_.insert(step.to.parent_path());
      rescue_newcomers(step);
    } else if (step.kind == Kind::kRemove) {
      remove(step);
    } else if (step.kind != Kind::kOnRecovery || recovering) {
      if (!is_done(step)) move(step.from, step.to, step.kind == Kind::kCreate && !recovering);
      touched_.insert(step.to.parent_path());
    }
  }

  void sync() {
    std::vector<fs::path> folders;
    std::ranges::copy_if(touched_, std::back_inserter(folders),
                         [](const auto& path) { return status_of(path).has_value(); });
    sync_paths(folders);
    touched_.clear();
  }

 private:
  void move(const fs::path& from, const fs::path& to, bool must_be_new) {
    std::vector<fs::path> made;
    for (fs::path folder = to.parent_path(); !touched_.contains(folder) && !status_of(folder);
         folder = folder.parent_path()) {
      made.push_back(folder);
    }
    try {
      if (!made.empty()) make_folders(made.front());
      rename_path(from, to, must_be_new);
    } catch (const Error&) {
      for (const fs::path& folder : made) ::rmdir(folder.c_str());
      throw;
    }
    for (const fs::path& folder : made) touched_.insert(folder.parent_path());
  }

  void remove(const Step& step) {
    if (::unlink(step.to.c_str()) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return;
      fail_errno("remove", step.to.native());
    }
    fs::path folder = step.to.parent_path();
    for (; folder != step.from && ::rmdir(folder.c_str()) == 0; folder = folder.parent_path()) touched_.erase(folder);
    touched_.insert(folder);
  }

  // Another program may have put a file into the old folder after its files were linked into the new one.
  void rescue_newcomers(const Step& step) {
    if (!status_of(step.from)) return;
    std::vector<std::pair<fs::path, fs::path>> newcomers;
    for (const auto& entry : fs::recursive_directory_iterator(step.from)) {
      if (entry.is_directory() && !entry.is_symlink()) continue;
      const fs::path place = step.to / entry.path().lexically_relative(step.from);
      if (!removals_.contains(place) && !status_of(place)) newcomers.emplace_back(entry.path(), place);
    }
    for (const auto& [from, to] : newcomers) {
      move(from, to, true);
      touched_.insert(to.parent_path());
    }
  }

  std::set<fs::path> removals_;
  std::set<fs::path> touched_;
};

}  // namespace

void Journal::save(const fs::path& work_folder) const {
  const size_t base = (work_folder.parent_path() / "").native().size();
  const auto relative = [&](const fs::path& path) {
    return path.native().substr(std::min(base, path.native().size()));
  };
  std::string text = std::string(kHeader) + '\0';
  for (const Step& step : steps) {
    text += fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', static_cast<char>(step.kind), relative(step.from),
                        relative(step.to), step.inode);
  }
  const File file(work_folder / "journal.new", O_WRONLY | O_CREAT | O_TRUNC);
  file.write(text);
  file.sync();
  rename_path(work_folder / "journal.new", work_folder / "journal");
  sync_path(work_folder);
}

std::optional<Journal> Journal::load(const fs::path& work_folder) {
  const fs::path path = work_folder / "journal";
  if (!status_of(path)) return std::nullopt;
  std::ifstream file(path);
  if (!file) fail_errno("read", path.native());
  const auto field = [&] {
    std::string text;
    std::getline(file, text, '\0');
    return text;
  };
  const auto place = [&] {
    const fs::path relative = field();
    if (relative.is_absolute() || std::ranges::contains(relative, "..")) fail("{} is damaged.", path.string());
    return relative.empty() ? work_folder.parent_path() : work_folder.parent_path() / relative;
  };
  if (field() != kHeader) fail("{} was left by a newer tablepub. Use that one to finish its job.", path.string());
  Journal journal;
  for (std::string kind; !(kind = field()).empty();) {
    journal.steps.push_back({static_cast<Kind>(kind[0]), place(), place(), to_number<uint64_t>(field()).value_or(0)});
  }
  return journal;
}

void Journal::remove(const fs::path& work_folder) {
  if (::unlink((work_folder / "journal").c_str()) == 0) {
    // If it came back after a power cut without its files, it would pass for a commit that had begun.
    sync_path(work_folder);
  } else if (errno != ENOENT) {
    fail_errno("remove the journal in", work_folder.native());
  }
}

bool Journal::has_begun() const { return !steps.empty() && is_done(steps.front()); }

void Journal::apply(bool recovering) const {
  Applier applier(*this);
  bool removing = false;
  for (const Step& step : steps) {
    // New data is durable before old data goes.
    if (step.kind == Kind::kRemove && !std::exchange(removing, true)) applier.sync();
    applier.apply(step, recovering);
  }
  applier.sync();
}

}  // namespace tablepub
