import { type RefObject, useEffect, useRef } from "react";

/** The newest `value`, for a callback that outlives the render that made it. */
export function useLatest<T>(value: T): RefObject<T> {
  const latest = useRef(value);
  useEffect(() => {
    latest.current = value;
  });
  return latest;
}
