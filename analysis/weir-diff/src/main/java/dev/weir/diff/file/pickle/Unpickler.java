package dev.weir.diff.file.pickle;

import static dev.weir.diff.file.pickle.PickleValue.OPAQUE;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * Interprets a pickle of any protocol into {@link PickleValue}s, without running any of its code.
 * The opcodes are named as in Python's {@code pickletools}.
 */
public final class Unpickler {
  /** Enough for a million tensors. */
  private static final int MAX_OPCODES = 40_000_000;

  /** What {@link #loadArrays} allows besides arrays. It takes about 30 MB of heap. */
  private static final int MAX_PLAIN_OPCODES = 500_000;

  /** Enough for an array with its type, its key, and a few numbers beside it. */
  private static final int OPCODES_PER_OBJECT = 100;

  /** A string this short may be one object with a key elsewhere, so it must stay a string. */
  private static final int MAX_SHARED_TEXT_BYTES = 8;

  /** Every persistent id that has been read. */
  public final List<PickleValue> references = new ArrayList<>();

  private final PickleInput in;
  private final List<Object> stack = new ArrayList<>();
  private final Deque<Integer> marks = new ArrayDeque<>();
  private final Map<Object, Object> memo = new HashMap<>();
  private final Predicate<Object> isRecalled;
  private final UnaryOperator<Object> compact;
  private long memoized;
  private long builtObjects;

  /** Prepares to read the pickle at the input's current position. */
  public Unpickler(PickleInput in) {
    this(in, _ -> true, UnaryOperator.identity());
  }

  private Unpickler(PickleInput in, Predicate<Object> isRecalled, UnaryOperator<Object> compact) {
    this.in = in;
    this.isRecalled = isRecalled;
    this.compact = compact;
  }

  /**
   * Reads a pickle of millions of objects, whose size the caller has limited, in a fraction of the
   * memory.
   *
   * @param recalled what {@link MemoScan} found in it
   * @param compact gives what to keep of an object once its attributes are set. Where the pickle
   *     recalls that object, it is the original.
   */
  public static Object loadCompact(
      PickleInput in, Set<Long> recalled, UnaryOperator<Object> compact) throws IOException {
    return new Unpickler(in, recalled::contains, compact).load(() -> Long.MAX_VALUE);
  }

  /** Reads up to the {@code STOP} opcode, and returns the pickled value. */
  public Object load() throws IOException {
    return load(() -> MAX_OPCODES);
  }

  /**
   * The same for a pickle that is worth reading only for its arrays. It gives up on one that is
   * mostly strings or numbers, before they fill the heap.
   */
  public Object loadArrays() throws IOException {
    return load(() -> Math.min(MAX_OPCODES, MAX_PLAIN_OPCODES + OPCODES_PER_OBJECT * builtObjects));
  }

  private Object load(LongSupplier maxOpcodes) throws IOException {
    long at = 0;
    try {
      for (long count = 0; count < maxOpcodes.getAsLong(); count++) {
        at = in.position();
        int opcode = in.next();
        if (opcode == '.') {
          return pop();
        }
        if (!tryPushValue(opcode) && !tryPushObject(opcode)) {
          applyStackOpcode(opcode);
        }
      }
    } catch (IllegalArgumentException malformed) {
      throw new IllegalArgumentException(
          "its pickle is damaged at byte " + at + ": " + malformed.getMessage(), malformed);
    }
    throw new IllegalArgumentException(
        "its pickle is past the limit of " + maxOpcodes.getAsLong() + " opcodes");
  }

  private boolean tryPushValue(int opcode) throws IOException {
    Object value =
        switch (opcode) {
          case 'N' /* NONE */ -> OPAQUE;
          case 0x88 /* NEWTRUE */ -> true;
          case 0x89 /* NEWFALSE */ -> false;
          case 'I' /* INT */, 'L' /* LONG */ -> decimal(in.line());
          case 'K' /* BININT1 */ -> in.number(1);
          case 'M' /* BININT2 */ -> in.number(2);
          case 'J' /* BININT */ -> in.signed(4);
          case 0x8A /* LONG1 */ -> in.signed(in.number(1));
          case 0x8B /* LONG4 */ -> in.signed(in.number(4));
          case 'F' /* FLOAT */ -> in.line();
          case 'V' /* UNICODE */ -> in.textLine();
          case 'G' /* BINFLOAT */ -> Double.longBitsToDouble(Long.reverseBytes(in.number(8)));
          case 'S' /* STRING */ -> unquoted(in.textLine());
          case 'U' /* SHORT_BINSTRING */, 0x8C /* SHORT_BINUNICODE */ -> in.text(in.number(1));
          case 'T' /* BINSTRING */, 'X' /* BINUNICODE */ -> textOrBytes(in.number(4));
          case 0x8D /* BINUNICODE8 */ -> in.text(in.number(8));
          case 'C' /* SHORT_BINBYTES */ -> in.blob(in.number(1));
          case 'B' /* BINBYTES */ -> in.blob(in.number(4));
          case 0x8E /* BINBYTES8 */, 0x96 /* BYTEARRAY8 */ -> in.blob(in.number(8));
          case 0x82 /* EXT1 */, 0x83 /* EXT2 */, 0x84 /* EXT4 */ -> in.skip(1L << (opcode - 0x82));
          case 'c' /* GLOBAL */ -> new PickleValue.GlobalName(in.line(), in.line());
          case 'g' /* GET */ -> memoGet(decimal(in.line()));
          case 'h' /* BINGET */ -> memoGet(in.number(1));
          case 'j' /* LONG_BINGET */ -> memoGet(in.number(4));
          default -> null;
        };
    return value != null && stack.add(value);
  }

  private boolean tryPushObject(int opcode) throws IOException {
    Object value =
        switch (opcode) {
          case ']' /* EMPTY_LIST */,
              ')' /* EMPTY_TUPLE */,
              '}' /* EMPTY_DICT */,
              0x8F /* EMPTY_SET */ ->
              PickleValue.of(List.of());
          case 'l' /* LIST */, 't' /* TUPLE */, 0x91 /* FROZENSET */ -> PickleValue.of(popToMark());
          case 0x85 /* TUPLE1 */, 0x86 /* TUPLE2 */, 0x87 /* TUPLE3 */ ->
              PickleValue.of(pop(opcode - 0x84));
          case 'd' /* DICT */ -> addPairs(popToMark(), PickleValue.of(List.of()));
          case 0x93 /* STACK_GLOBAL */ -> name(pop(2));
          case 'R' /* REDUCE */, 0x81 /* NEWOBJ */ -> call(pop(2));
          case 0x92 /* NEWOBJ_EX */ -> callWithKeywords(pop(3));
          case 'i' /* INST */ ->
              new PickleValue(new PickleValue.GlobalName(in.line(), in.line()), popToMark());
          case 'o' /* OBJ */ -> new PickleValue(OPAQUE, popToMark());
          case 'Q' /* BINPERSID */ -> persistentReference(pop());
          case 'P' /* PERSID */ -> persistentReference(in.line());
          default -> null;
        };
    return value != null && stack.add(value);
  }

  private void applyStackOpcode(int opcode) throws IOException {
    switch (opcode) {
      case 0x80 /* PROTO */ -> in.skip(1);
      case 0x95 /* FRAME */ -> in.skip(8);
      case '(' /* MARK */ -> marks.push(stack.size());
      case '0' /* POP */ -> pop();
      case '1' /* POP_MARK */ -> popToMark();
      case '2' /* DUP */ -> stack.add(top());
      case 'p' /* PUT */ -> memoPut(decimal(in.line()));
      case 'q' /* BINPUT */ -> memoPut(in.number(1));
      case 'r' /* LONG_BINPUT */ -> memoPut(in.number(4));
      case 0x94 /* MEMOIZE */ -> memoPut(memoized);
      case 'a' /* APPEND */ -> addItems(pop(1));
      case 'e' /* APPENDS */, 0x90 /* ADDITEMS */ -> addItems(popToMark());
      case 's' /* SETITEM */ -> addPairs(pop(2), container());
      case 'u' /* SETITEMS */ -> addPairs(popToMark(), container());
      case 'b' /* BUILD */ -> {
        builtObjects++;
        Object state = pop();
        PickleValue object = container();
        object.state =
            object.state.equals(OPAQUE) ? state : PickleValue.of(List.of(object.state, state));
        stack.set(stack.size() - 1, compact.apply(object));
      }
      default ->
          throw new IllegalArgumentException("0x%02x is not a pickle opcode".formatted(opcode));
    }
  }

  /** Leaves a string in the file if it stands for bytes, so that arrays do not fill the heap. */
  private Object textOrBytes(long bytes) throws IOException {
    boolean encoded = !stack.isEmpty() && stack.getLast().equals(PickledBytes.ENCODE);
    return encoded && bytes > MAX_SHARED_TEXT_BYTES ? in.textBlob(bytes) : in.text(bytes);
  }

  /**
   * The text protocols write true as 01, and a long with an L suffix. A wider number stays text.
   */
  private static Object decimal(String line) {
    return line.matches("-?[0-9]{1,18}L?") ? Long.valueOf(line.replace("L", "")) : line;
  }

  private static PickleValue.GlobalName name(List<Object> parts) {
    if (parts.getFirst() instanceof String module && parts.getLast() instanceof String name) {
      return new PickleValue.GlobalName(module, name);
    }
    throw new IllegalArgumentException("a class name is not a string");
  }

  private static PickleValue call(List<Object> parts) {
    return new PickleValue(parts.getFirst(), PickleValue.itemsOf(parts.get(1)));
  }

  private static PickleValue callWithKeywords(List<Object> parts) {
    PickleValue object = call(parts);
    object.items.add(parts.getLast());
    return object;
  }

  private static Object unquoted(Object line) {
    return line instanceof String text ? text.replaceAll("^['\"]|['\"]$", "") : line;
  }

  private PickleValue persistentReference(Object id) {
    List<Object> parts = PickleValue.itemsOf(id);
    PickleValue reference = PickleValue.of(parts.subList(0, Math.min(parts.size(), 8)));
    reference.persistent = true;
    references.add(reference);
    return reference;
  }

  private void memoPut(Object key) {
    if (!isRecalled.test(key) || memo.put(key, top()) == null) {
      memoized++;
    }
  }

  private Object memoGet(Object key) {
    Object value = memo.get(key);
    if (value == null) {
      throw new IllegalArgumentException("it recalls what it never stored");
    }
    return value;
  }

  private void addItems(List<Object> items) {
    container().items.addAll(items);
  }

  private static PickleValue addPairs(List<Object> pairs, PickleValue mapping) {
    if (pairs.size() % 2 != 0) {
      throw new IllegalArgumentException("a key has no value");
    }
    mapping.pairs.addAll(pairs);
    return mapping;
  }

  private PickleValue container() {
    if (top() instanceof PickleValue container) {
      return container;
    }
    throw new IllegalArgumentException("it appends to a value that is not a container");
  }

  private Object top() {
    if (stack.isEmpty()) {
      throw new IllegalArgumentException("its stack is empty");
    }
    return stack.getLast();
  }

  private Object pop() {
    return pop(1).getFirst();
  }

  private List<Object> popToMark() {
    if (marks.isEmpty()) {
      throw new IllegalArgumentException("it has no mark");
    }
    return pop(stack.size() - marks.pop());
  }

  private List<Object> pop(int count) {
    if (count < 0 || count > stack.size()) {
      throw new IllegalArgumentException("its stack is too short");
    }
    List<Object> end = stack.subList(stack.size() - count, stack.size());
    List<Object> taken = List.copyOf(end);
    end.clear();
    return taken;
  }
}
