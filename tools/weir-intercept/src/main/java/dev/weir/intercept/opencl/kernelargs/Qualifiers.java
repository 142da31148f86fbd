package dev.weir.intercept.opencl.kernelargs;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Derives a parameter's access mode from its declaration alone. */
public final class Qualifiers {
  private static final long GLOBAL = 0x119B;
  private static final long CONSTANT = 0x119D;
  private static final long READ_ONLY = 0x11A0;
  private static final long WRITE_ONLY = 0x11A1;
  private static final long READ_WRITE = 0x11A2;
  private static final long CONST = 1;

  private static final Pattern COMMENT = Pattern.compile("//[^\n]*+|/\\*(?s:.*?)\\*/");
  private static final Pattern LAST_NAME = Pattern.compile("(\\w+)\\s*(\\[[^]]*]\\s*)?$");
  private static final Pattern IMAGE = Pattern.compile("\\bimage[123]d\\w*_t\\b");
  private static final Pattern WRITABLE_IMAGE =
      Pattern.compile("\\b(__)?(write_only|read_write)\\b");
  private static final Pattern UNWRITABLE = Pattern.compile("\\b(const|(__)?constant)\\b");
  private static final Pattern LOCAL = Pattern.compile("\\b(__)?local\\b");

  private Qualifiers() {}

  /** From {@code clGetKernelArgInfo}, where 0 is no answer. */
  public static AccessMode fromDriver(long address, long access, long type) {
    if (access == READ_ONLY || address == CONSTANT || (address == GLOBAL && (type & CONST) != 0)) {
      return AccessMode.READ;
    }
    if (access == WRITE_ONLY || access == READ_WRITE) {
      return access == WRITE_ONLY ? AccessMode.WRITE : AccessMode.UNKNOWN;
    }
    return address == GLOBAL
        ? AccessMode.UNKNOWN
        : address == 0 ? AccessMode.UNTYPED : AccessMode.NONE;
  }

  /**
   * From the text, for drivers that say nothing unless the build asked them to. It returns none
   * where the result would depend on the preprocessor: within the parameter list, or between
   * declarations that differ.
   */
  static List<KernelParameter> fromText(String source, String kernel) {
    Matcher declaration =
        Pattern.compile("\\bvoid\\s+" + Pattern.quote(kernel) + "\\s*\\(([^)]*+)\\)")
            .matcher(COMMENT.matcher(source).replaceAll(" "));
    List<KernelParameter> found = List.of();
    while (declaration.find()) {
      var parameters = new ArrayList<KernelParameter>();
      for (String text : declaration.group(1).split(",", -1)) {
        Matcher name = LAST_NAME.matcher(text);
        if (text.contains("#") || text.contains("(") || !name.find()) {
          return List.of();
        }
        parameters.add(new KernelParameter(name.group(1), mode(text)));
      }
      if (!found.isEmpty() && !found.equals(parameters)) {
        return List.of();
      }
      found = parameters;
    }
    return found;
  }

  /** With no star it may still be a pointer, by a typedef or a macro. */
  private static AccessMode mode(String text) {
    if (IMAGE.matcher(text).find()) {
      if (WRITABLE_IMAGE.matcher(text).find()) {
        return text.contains("write_only") ? AccessMode.WRITE : AccessMode.UNKNOWN;
      }
      // Read-only is the default, but any other word may be a macro for another.
      return text.matches("\\s*((__)?read_only\\s+)?image.*")
          ? AccessMode.READ
          : AccessMode.UNKNOWN;
    }
    int star = Math.max(text.lastIndexOf('*'), text.indexOf('['));
    if (star < 0) {
      return AccessMode.UNTYPED;
    }
    if (LOCAL.matcher(text).find()) {
      return AccessMode.NONE;
    }
    return UNWRITABLE.matcher(text.substring(0, star)).find()
        ? AccessMode.READ
        : AccessMode.UNKNOWN;
  }
}
