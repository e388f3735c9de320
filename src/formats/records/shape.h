#pragma once

#include <string>
#include <vector>

#include "formats/text/evidence.h"
#include "formats/text/nested_text.h"

namespace tablepub {

// What JSON values say about their nested type. Shapes merge in any grouping.
class Shape {
 public:
  void add(const Member& value);
  void merge(const Shape& later);

  // Where values differ in kind, or objects have keys without end, that part is JSON text.
  Type type() const;
  // Whether some part has had no values, so that its type is only a placeholder.
  bool has_blanks() const;

 private:
  Shape* member(const std::string& key);

  bool lists_ = false;
  bool objects_ = false;
  bool text_ = false;
  Evidence scalars_;
  std::vector<std::string> keys_;
  std::vector<Shape> members_;  // One for each key, or the elements of a list.
};

// A JSON number is one, whatever a CSV file might mean by 1.234 or 12E3.
void trust_numbers(Evidence& evidence, char mark);

}  // namespace tablepub
