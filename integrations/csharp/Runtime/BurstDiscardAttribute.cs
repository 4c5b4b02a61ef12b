#if !UNITY_5_3_OR_NEWER
using System;

namespace Unity.Burst
{
    /// <summary>
    /// Marks a method that needs the managed runtime, and whose calls Burst leaves out. Unity has this attribute, and
    /// here it is declared for everywhere else.
    /// </summary>
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class BurstDiscardAttribute : Attribute
    {
    }
}
#endif
