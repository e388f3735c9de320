#include "core/workers.h"

#include <memory>
#include <utility>

namespace tablepub {
namespace {

class Pipeline : public std::enable_shared_from_this<Pipeline> {
 public:
  Pipeline(Workers& workers, const std::function<Work()>& next) : workers_(workers), next_(next) {}

  void run() {
    try {
      for (auto result = take(); result.valid(); result = take()) {
        if (Finish finish = result.get()) finish();
      }
    } catch (...) {
      // Tasks under way refer to the caller's stack.
      std::unique_lock lock(mutex_);
      ended_ = true;
      const auto abandoned = std::move(results_);
      lock.unlock();
      for (const auto& result : abandoned) result.wait();
      throw;
    }
  }

 private:
  std::future<Finish> take() {
    std::unique_lock lock(mutex_);
    pull_if_room();
    changed_.wait(lock, [&] { return !results_.empty() || ended_; });
    if (results_.empty()) return {};
    auto result = std::move(results_.front());
    results_.pop_front();
    pull_if_room();
    return result;
  }

  // The caller holds the mutex.
  void pull_if_room() {
    if (ended_ || pulling_ || std::cmp_greater(results_.size(), workers_.size() + 1)) return;
    pulling_ = true;
    std::packaged_task<Finish()> task([this] { return pull(); });
    results_.push_back(task.get_future());
    workers_.submit([self = shared_from_this(), task = std::move(task)]() mutable { task(); });
    changed_.notify_one();
  }

  Finish pull() {
    Work work;
    try {
      work = next_();
    } catch (...) {
      pulled(false);
      throw;
    }
    pulled(static_cast<bool>(work));
    return work ? work() : nullptr;
  }

  void pulled(bool more) {
    const std::scoped_lock lock(mutex_);
    pulling_ = false;
    ended_ = ended_ || !more;
    pull_if_room();
    changed_.notify_one();
  }

  Workers& workers_;
  const std::function<Work()>& next_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::future<Finish>> results_;
  bool pulling_ = false;
  bool ended_ = false;
};

}  // namespace

Workers::Workers(int threads) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

void Workers::submit(std::move_only_function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  wake_.notify_one();
}

void Workers::serve(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (!wake_.wait(lock, stop, [&] { return !tasks_.empty(); })) return;
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

void OrderedTasks::abandon() {
  for (const auto& result : std::exchange(pending_, {})) result.wait();
}

void OrderedTasks::add(Work work) {
  while (pending_.size() >= limit_) finish_first();
  // The work is dropped as soon as it is done, and with it the rows that it holds.
  std::packaged_task<Finish()> task([work = std::move(work)]() mutable { return std::exchange(work, nullptr)(); });
  pending_.push_back(task.get_future());
  workers_.submit(std::move(task));
}

void OrderedTasks::finish_ready() {
  while (!pending_.empty() && pending_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    finish_first();
  }
}

void OrderedTasks::finish_all() {
  while (!pending_.empty()) finish_first();
}

void OrderedTasks::finish_first() {
  auto result = std::move(pending_.front());
  pending_.pop_front();
  if (Finish finish = result.get()) finish();
}

void run_in_order(Workers& workers, const std::function<Work()>& next) {
  std::make_shared<Pipeline>(workers, next)->run();
}

}  // namespace tablepub
