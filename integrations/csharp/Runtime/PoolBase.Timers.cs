#nullable enable
namespace Bandolier
{
    public abstract unsafe partial class PoolBase<T>
    {
        /// <summary>The members below, as an unmanaged struct for a job.</summary>
        public Timers<T> Timers => new(Link);

        /// <inheritdoc cref="Timers{T}.Now"/>
        public Duration Now => Kept(Timers.Now);

        /// <inheritdoc cref="Timers{T}.UntilFrame"/>
        public Duration UntilFrame(int rate) => Kept(Timers.UntilFrame(rate));

        /// <inheritdoc cref="Timers{T}.SetTimeScale"/>
        public bool SetTimeScale(Handle<T> handle, float scale) => Kept(Timers.SetTimeScale(handle, scale));

        /// <inheritdoc cref="Timers{T}.SetTimeScaleFor"/>
        public bool SetTimeScaleFor(Handle<T> handle, float scale, Duration duration) =>
            Kept(Timers.SetTimeScaleFor(handle, scale, duration));

        /// <inheritdoc cref="Timers{T}.TimeScale"/>
        public float? TimeScale(Handle<T> handle) => Kept(Timers.TimeScale(handle));

        /// <inheritdoc cref="Timers{T}.ReleaseAfter"/>
        public bool ReleaseAfter(Handle<T> handle, Duration delay) => Kept(Timers.ReleaseAfter(handle, delay));

        /// <inheritdoc cref="Timers{T}.CancelRelease"/>
        public bool CancelRelease(Handle<T> handle) => Kept(Timers.CancelRelease(handle));

        /// <inheritdoc cref="Timers{T}.LifespanLeft"/>
        public Duration? LifespanLeft(Handle<T> handle) => Kept(Timers.LifespanLeft(handle));

        /// <inheritdoc cref="Timers{T}.Invoke"/>
        public TimerId Invoke(Handle<T> handle, Duration delay, long eventId) =>
            Kept(Timers.Invoke(handle, delay, eventId));

        /// <inheritdoc cref="Timers{T}.InvokeRepeating"/>
        public TimerId InvokeRepeating(Handle<T> handle, Duration first, Duration period, long eventId) =>
            Kept(Timers.InvokeRepeating(handle, first, period, eventId));

        /// <inheritdoc cref="Timers{T}.InvokeCoalescing"/>
        public TimerId InvokeCoalescing(Handle<T> handle, Duration first, Duration period, long eventId) =>
            Kept(Timers.InvokeCoalescing(handle, first, period, eventId));

        /// <inheritdoc cref="Timers{T}.CancelInvoke"/>
        public int CancelInvoke(Handle<T> handle, long? eventId = null) => Kept(Timers.CancelInvoke(handle, eventId));

        /// <inheritdoc cref="Timers{T}.IsInvoking"/>
        public bool IsInvoking(Handle<T> handle, long? eventId = null) => Kept(Timers.IsInvoking(handle, eventId));

        /// <inheritdoc cref="Timers{T}.CancelTimer"/>
        public bool CancelTimer(TimerId timer) => Kept(Timers.CancelTimer(timer));

        /// <inheritdoc cref="Timers{T}.PauseTimer"/>
        public bool PauseTimer(TimerId timer) => Kept(Timers.PauseTimer(timer));

        /// <inheritdoc cref="Timers{T}.ResumeTimer"/>
        public bool ResumeTimer(TimerId timer) => Kept(Timers.ResumeTimer(timer));

        /// <inheritdoc cref="Timers{T}.RestartTimer"/>
        public bool RestartTimer(TimerId timer, Duration delay) => Kept(Timers.RestartTimer(timer, delay));

        /// <inheritdoc cref="Timers{T}.TimeLeft"/>
        public Duration? TimeLeft(TimerId timer) => Kept(Timers.TimeLeft(timer));

        /// <summary>
        /// Moves the clock up to the next timer of this frame, and stops there. Sets <paramref name="step"/> to zero,
        /// with which it goes on. So a handler runs with the clock at its deadline, and outside the native library.
        /// </summary>
        private protected bool FireNext(ref Duration step, out Due<T> due)
        {
            using Call call = Enter();
            bandolier_fired fired = default;
            nuint count;
            Status.Succeeded(Native.bandolier_advance_into(call.Pool, step.Nanoseconds, &fired, 1, &count));
            step = Duration.Zero;
            due = new Due<T>(fired);
            return count == 1;
        }
    }
}
