#pragma once

#include <arrow/buffer.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace tablepub {

// Hot loops read and write whole words past a value's end. Every buffer made here has this much room for that.
inline constexpr size_t kSlack = 64;

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

// Copies at least `size` bytes. Both sides need slack.
inline void copy_loosely(char* to, const char* from, size_t size) {
  std::memcpy(to, from, 32);
  if (size > 32) std::memcpy(to + 32, from + 32, size - 32);
}

// Uninitialised memory with slack, from Arrow's pool.
std::shared_ptr<arrow::ResizableBuffer> allocate(size_t size);

// A growing run of bytes with slack, which does not initialise what it reserves.
class Bytes {
 public:
  char* data() { return data_; }
  const char* data() const { return data_; }
  size_t size() const { return size_; }
  std::string_view view() const { return {data_, size_}; }

  // Makes room for `more` bytes, and returns where they go. Follow it with end_at or resize.
  char* room(size_t more) {
    if (size_ + more > capacity_ || data_ == nullptr) grow(size_ + more);
    return data_ + size_;
  }
  void end_at(const char* end) { size_ = end - data_; }
  void resize(size_t size) {
    if (size > capacity_ || data_ == nullptr) grow(size);
    size_ = size;
  }
  void append(std::string_view text) {
    char* to = room(text.size());
    if (!text.empty()) std::memcpy(to, text.data(), text.size());
    size_ += text.size();
  }
  void clear() { size_ = 0; }
  // Hands the bytes over, and is empty again.
  std::shared_ptr<arrow::Buffer> release();

 private:
  void grow(size_t needed);

  std::shared_ptr<arrow::ResizableBuffer> buffer_;
  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace tablepub
