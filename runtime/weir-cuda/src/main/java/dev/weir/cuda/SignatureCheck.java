package dev.weir.cuda;

import dev.weir.runtime.Kernel;
import dev.weir.tensor.DataType;
import dev.weir.vendor.ArgumentBlock;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Makes the compiler check a kernel's declared parameters against its function's, with {@code
 * static_assert}s appended to the source. A compiled function reveals only the parameters' sizes,
 * which cannot tell a float from an int.
 */
record SignatureCheck(Kernel kernel, String entry) {
  /**
   * C++ type traits. A number's kind is twice its size, plus one if it is floating-point; any other
   * type's is 0. Each {@code $} becomes a prefix that keeps these names clear of the user's macros.
   */
  private static final String TRAITS =
"""

#line 1 "weir-signature"
namespace weir_signature {
template <class $F> struct $count;
template <class... $P> struct $count<void($P...)> { enum { $value = sizeof...($P) }; };
template <int $I, class $F> struct $at { typedef void $type; };
template <class $H, class... $P> struct $at<0, void($H, $P...)> { typedef $H $type; };
template <int $I, class $H, class... $P> struct $at<$I, void($H, $P...)> : $at<$I - 1, void($P...)> {};
template <class $T> struct $of { enum { $kind = 0, $pointer = 0, $fixed = 0 }; };
template <class $T> struct $of<$T*> { enum { $kind = $of<$T>::$pointer ? 0 : $of<$T>::$kind, $pointer = 1, $fixed = 0 }; };
template <class $T> struct $of<const $T*> { enum { $kind = $of<$T*>::$kind, $pointer = 1, $fixed = 1 }; };
template <class $T> struct $of<$T* __restrict__> : $of<$T*> {};
#define WEIR_KIND($T, $floating) \\
  template <> struct $of<$T> { enum { $kind = 2 * sizeof($T) + $floating, $pointer = 0, $fixed = 0 }; };
#define WEIR_KINDS($T) WEIR_KIND(signed $T, 0) WEIR_KIND(unsigned $T, 0)
WEIR_KIND(float, 1) WEIR_KIND(double, 1) WEIR_KIND(bool, 0) WEIR_KIND(char, 0)
WEIR_KINDS(char) WEIR_KINDS(short) WEIR_KINDS(int) WEIR_KINDS(long) WEIR_KINDS(long long)
template <int $I, class $F, int $Pointer, int $Kind> struct $parameter {
  typedef $of<typename $at<$I, $F>::$type> $it;
  enum { $fixed = $it::$fixed, $fits = $I >= $count<$F>::$value || ($Pointer == $it::$pointer && ($it::$kind == 0 || $it::$kind == $Kind)) };
};
}
""";

  private static final Pattern FAILED =
      Pattern.compile("static assertion failed[^\\n]*weir-(count|type|const)-([0-9]+)");

  /** The C++ to append to the source. */
  String assertions() {
    List<Kernel.Parameter> parameters = kernel.parameters();
    var text = new StringBuilder(prefixed(TRAITS));
    text.append("typedef decltype(%s) weir_entry;\n".formatted(entry));
    appendAssertion(text, "$count<weir_entry>::$value == " + parameters.size(), "count", 0);
    for (int i = 0; i < parameters.size(); i++) {
      Kernel.Role role = parameters.get(i).role();
      DataType type = parameters.get(i).type();
      int kind = 2 * type.bytes() + (type == DataType.FLOAT32 || type == DataType.FLOAT64 ? 1 : 0);
      String subject =
          "$parameter<%s, weir_entry, %s, %s>::"
              .formatted(i, role == Kernel.Role.SCALAR ? 0 : 1, kind);
      appendAssertion(text, subject + "$fits != 0", "type", i);
      if (role.writes()) {
        appendAssertion(text, subject + "$fixed == 0", "const", i);
      }
    }
    return text.toString();
  }

  /**
   * Describes the first failed assertion in a compiler's log. Returns empty if there is none, or if
   * the user's source has an error of its own.
   */
  Optional<String> mismatchIn(String log) {
    if (log.matches("(?s).*source\\.cu\\([0-9]+\\): [a-z ]*error.*")) {
      return Optional.empty();
    }
    if (log.contains("identifier \"" + entry + "\" is undefined")) {
      return Optional.of("its source has no function `" + entry + "`");
    }
    Matcher failed = FAILED.matcher(log);
    if (!failed.find()) {
      return Optional.empty();
    }
    int index = Integer.parseInt(failed.group(2));
    String declared = new ArgumentBlock(kernel, 0).describe(index);
    String actual = "parameter %s of `%s`".formatted(index + 1, entry);
    return Optional.of(
        switch (failed.group(1)) {
          case "count" ->
              "it declares %s parameters, but `%s` has another number"
                  .formatted(kernel.parameters().size(), entry);
          case "type" -> declared + " does not match the type of " + actual;
          default -> declared + " is declared as written, but " + actual + " points to const";
        });
  }

  private static String prefixed(String code) {
    return code.replace("$", "weir_");
  }

  private static void appendAssertion(
      StringBuilder text, String condition, String check, int index) {
    text.append(
        "static_assert(weir_signature::%s, \"weir-%s-%s\");\n"
            .formatted(prefixed(condition), check, index));
  }
}
