package weir.storm;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import org.objenesis.ObjenesisStd;

/** Reflective access to Storm's private fields. Callers must cope with its failure. */
final class Internals {
  private Internals() {}

  static <T> T get(Object owner, String name, Class<T> type) throws ReflectiveOperationException {
    return type.cast(field(owner, name).get(owner));
  }

  /** Finds a value by its type, as that of a lambda has no name to go by. */
  static <T> T find(Object owner, Class<T> type) throws ReflectiveOperationException {
    for (Field field : fieldsOf(owner.getClass())) {
      if (type.isAssignableFrom(field.getType())) {
        return type.cast(field.get(owner));
      }
    }
    throw new NoSuchFieldException(owner.getClass().getName() + " holds no " + type.getName());
  }

  static void set(Object owner, String name, Object value) throws ReflectiveOperationException {
    field(owner, name).set(owner, value);
  }

  /** Calls a method without arguments that the owner's own class declares. */
  static void call(Object owner, String name) throws ReflectiveOperationException {
    Method method = owner.getClass().getDeclaredMethod(name);
    method.setAccessible(true);
    method.invoke(owner);
  }

  /**
   * Returns an object of a subclass that shares all that the original holds. No constructor is run.
   * Objenesis comes with Storm's Kryo.
   */
  static <T> T copyAs(Class<T> subclass, Object original) throws ReflectiveOperationException {
    T copy = subclass.cast(new ObjenesisStd(false).newInstance(subclass));
    for (Field field : fieldsOf(original.getClass())) {
      field.set(copy, field.get(original));
    }
    return copy;
  }

  private static Field field(Object owner, String name) throws NoSuchFieldException {
    for (Field field : fieldsOf(owner.getClass())) {
      if (field.getName().equals(name)) {
        return field;
      }
    }
    throw new NoSuchFieldException(owner.getClass().getName() + "." + name);
  }

  private static List<Field> fieldsOf(Class<?> type) {
    List<Field> fields = new ArrayList<>();
    // The JDK's own fields are closed from Java 16 on.
    for (Class<?> level = type;
        !level.getName().startsWith("java.");
        level = level.getSuperclass()) {
      for (Field field : level.getDeclaredFields()) {
        if (!Modifier.isStatic(field.getModifiers())) {
          field.setAccessible(true);
          fields.add(field);
        }
      }
    }
    return fields;
  }
}
