package dev.weir.intercept.opencl.kernelargs;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A function that is defined in LLVM's text form, read only as far as {@link PointerFlow} needs.
 */
record IrFunction(boolean kernel, List<Operand> parameters, List<Instruction> body) {
  /**
   * What stands between two commas, such as {@code float addrspace(1)* noundef %x}.
   *
   * @param value the local value that it ends with, if it does
   */
  record Operand(String text, @Nullable String value) {
    static Operand of(String text) {
      Matcher last = LAST_VALUE.matcher(text);
      return new Operand(text, last.find() ? last.group(1) : null);
    }
  }

  /**
   * One line.
   *
   * @param callee empty unless it is a call by name; its operands are then its arguments
   * @param uses every local value in it
   */
  record Instruction(
      @Nullable String result,
      String opcode,
      String callee,
      List<Operand> operands,
      List<String> uses) {}

  private static final String NAME = "(?:[-\\w$.]++|\"[^\"]*+\")";
  private static final Pattern VALUE = Pattern.compile("%" + NAME);
  private static final Pattern LAST_VALUE =
      Pattern.compile(
          "(%"
              + NAME
              + ")(?: syncscope\\([^)]*\\))?(?: (?:unordered|monotonic|acquire|release|acq_rel|seq_cst))*$");
  private static final Pattern LINE =
      Pattern.compile(" +(?:(%" + NAME + ") = )?(?:(?:must|no)?tail )?(\\w+) ?(.*)");
  private static final Pattern CALLEE = Pattern.compile("([@%]" + NAME + "|\" ?, \"[^\"]*\")\\(");

  /** The functions by name. */
  static Map<String, IrFunction> parse(String module) {
    var functions = new LinkedHashMap<String, IrFunction>();
    List<Instruction> body = null;
    for (String line : module.lines().toList()) {
      Matcher head = CALLEE.matcher(line);
      if (line.startsWith("define ") && head.find()) {
        body = new ArrayList<>();
        functions.put(
            name(head.group(1)),
            new IrFunction(line.contains(" spir_kernel "), split(line, head.end()), body));
      } else if (line.startsWith("}")) {
        body = null;
      } else if (body != null) {
        Matcher parts = LINE.matcher(line);
        if (parts.matches()) {
          body.add(instruction(parts.group(1), parts.group(2), parts.group(3)));
        }
      }
    }
    return functions;
  }

  /** Without its sigil and its quotes. */
  static String name(String value) {
    return value.substring(1).replace("\"", "");
  }

  private static Instruction instruction(@Nullable String result, String opcode, String rest) {
    List<String> uses = VALUE.matcher(rest).results().map(found -> found.group()).toList();
    Matcher callee = CALLEE.matcher(rest);
    if (opcode.equals("call") && callee.find()) {
      String name = callee.group(1).startsWith("@") ? name(callee.group(1)) : "";
      return new Instruction(result, opcode, name, split(rest, callee.end()), uses);
    }
    return new Instruction(result, opcode, "", split(rest, 0), uses);
  }

  /**
   * Splits at the commas outside brackets, up to the end or a bracket that closes an earlier one.
   */
  private static List<Operand> split(String text, int from) {
    var operands = new ArrayList<Operand>();
    int depth = 0;
    int start = from;
    boolean quoted = false;
    for (int at = from; at <= text.length() && depth >= 0; at++) {
      char c = at == text.length() ? ')' : text.charAt(at);
      quoted ^= c == '"';
      if (!quoted) {
        depth += "([{<".indexOf(c) >= 0 ? 1 : ")]}>".indexOf(c) >= 0 ? -1 : 0;
        if ((depth < 0 || (depth == 0 && c == ',')) && at > start) {
          operands.add(Operand.of(text.substring(start, at).strip()));
          start = at + 1;
        }
      }
    }
    return operands;
  }
}
