package dev.weir.intercept.opencl.kernelargs;

import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes clang's preprocessor see a source as the device's compiler did. */
final class BuildOptions {
  private static final Pattern WORD = Pattern.compile("(?:[^\\s\"]|\"[^\"]*\"|\")++");
  private static final Pattern WITH_VALUE =
      Pattern.compile("(-[DUI]|-include)(.*)", Pattern.DOTALL);
  private static final Pattern PLAIN =
      Pattern.compile("-cl-std=[\\w.+]+|-cl-fast-relaxed-math|-cl-single-precision-constant");
  private static final Pattern EXTENSION =
      Pattern.compile("\\bcl_(?:khr|ext|amd|apple|APPLE|arm|img|intel|nv|pocl|qcom)_\\w+");
  private static final Pattern VERSION = Pattern.compile("OpenCL ([0-9])\\.([0-9])");

  /** Those that clang offers and that an included file is likely to ask about. */
  private static final String USUAL =
      "cl_khr_fp16 cl_khr_fp64 cl_khr_subgroups cl_intel_subgroups cl_amd_media_ops cl_amd_media_ops2";

  private BuildOptions() {}

  /** Only options that change what is compiled are passed on; others could write or load files. */
  static List<String> forClang(String options) {
    List<String> words = WORD.matcher(options).results().map(MatchResult::group).toList();
    var kept = new ArrayList<String>();
    for (int i = 0; i < words.size(); i++) {
      Matcher valued = WITH_VALUE.matcher(words.get(i));
      if (valued.matches()) {
        boolean apart = valued.group(2).isEmpty() && i + 1 < words.size();
        String value = apart ? words.get(++i) : valued.group(2);
        if (!value.isEmpty()) {
          kept.add(valued.group(1) + unquoted(valued.group(1), value));
        }
      } else if (PLAIN.matcher(words.get(i)).matches()) {
        kept.add(words.get(i));
      }
    }
    return kept;
  }

  /** Defines the macros of the device's version and extensions, and of no other extension. */
  static String prelude(ProgramSource source) {
    var present = new TreeSet<>(extensionsIn(source.extensions()));
    var named = new TreeSet<>(extensionsIn(USUAL + " " + source.text()));
    named.addAll(present);
    named.removeAll(extensionsIn(source.options().replace("-D", " ")));
    var text = new StringBuilder();
    for (String extension : named) {
      text.append("#undef ").append(extension).append('\n');
      text.append(present.contains(extension) ? "#define " + extension + " 1\n" : "");
    }
    Matcher version = VERSION.matcher(source.version());
    return text.append("#define __OPENCL_VERSION__ ")
        .append(version.find() ? version.group(1) + version.group(2) + "0" : "120")
        .append("\n#define __IMAGE_SUPPORT__ 1\n#line 1\n")
        .toString();
  }

  private static List<String> extensionsIn(String text) {
    return EXTENSION.matcher(text).results().map(MatchResult::group).toList();
  }

  /**
   * Quotes keep a path or a definition together. Around a value with no space, they make a string.
   */
  private static String unquoted(String option, String value) {
    boolean string = option.equals("-D") && !value.startsWith("\"") && !value.contains(" ");
    return string ? value : value.replace("\"", "");
  }
}
