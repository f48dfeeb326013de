import { acceptCompletion, autocompletion, closeBrackets, closeCompletion } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { yaml } from '@codemirror/lang-yaml';
import { bracketMatching, HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { Compartment, EditorState, type Extension } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder as showPlaceholder } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef } from 'react';

export const YAML = yaml();

const theme = EditorView.theme({
  '&': { height: '100%' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { font: '12.5px/20px var(--mono)' },
  '.cm-content': { padding: '10px 0', caretColor: 'var(--text)' },
  '.cm-gutters': { background: 'var(--surface)', color: 'var(--faint)', border: 'none' },
  '.cm-lineNumbers .cm-gutterElement': { padding: '0 8px 0 14px' },
  '.cm-placeholder': { color: 'var(--faint)' },
  '.cm-tooltip': {
    background: 'var(--surface)',
    border: '1px solid var(--border)',
    borderRadius: '6px',
    boxShadow: 'var(--shadow)',
    overflow: 'hidden',
  },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { fontFamily: 'var(--mono)' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { padding: '3px 8px' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]': {
    background: 'var(--accent-soft)',
    color: 'var(--text)',
  },
  '.cm-completionMatchedText': { textDecoration: 'none', color: 'var(--accent)' },
  '.cm-completionDetail': { color: 'var(--muted)', fontStyle: 'normal', marginLeft: '12px' },
});

const highlighting = HighlightStyle.define([
  { tag: [tags.keyword, tags.definition(tags.propertyName)], color: 'var(--accent)' },
  { tag: tags.string, color: 'var(--good)' },
  { tag: [tags.number, tags.bool, tags.null, tags.typeName], color: 'var(--warn)' },
  { tag: tags.comment, color: 'var(--muted)' },
]);

// Left to replace a selection itself, Chromium adds an inline style, and logs that the policy forbids it.
const typingOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, editor) {
    if (inputType !== 'insertText' || data === null || editor.state.selection.main.empty) return false;
    editor.dispatch(editor.state.replaceSelection(data), { userEvent: 'input.type', scrollIntoView: true });
    return true;
  },
});

const languageSlot = new Compartment();

export interface Editor {
  /** The selected text, or else all of it. */
  statement: () => string;
  insert: (text: string) => void;
}

interface EditorProps {
  label: string;
  value: string;
  language: Extension;
  placeholder?: string;
  onChange: (value: string) => void;
  /** Ctrl-Enter. */
  onRun?: () => void;
  ref?: Ref<Editor>;
}

export function CodeEditor({ label, value, language, placeholder = '', onChange, onRun, ref }: EditorProps) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const changed = useEffectEvent((text: string) => {
    if (text !== value) onChange(text);
  });
  const run = useEffectEvent((editor: EditorView) => {
    closeCompletion(editor);
    onRun?.();
    return true;
  });
  const initialText = useEffectEvent(() => value);

  useEffect(() => {
    if (!host.current) return undefined;
    // In a shadow root CodeMirror needs no inline style sheet, which the Content-Security-Policy forbids.
    const root = host.current.shadowRoot ?? host.current.attachShadow({ mode: 'open' });
    const extensions = [
      keymap.of([
        { key: 'Mod-Enter', run: (editor) => run(editor) },
        { key: 'Tab', run: acceptCompletion },
        ...defaultKeymap,
        ...historyKeymap,
      ]),
      [theme, syntaxHighlighting(highlighting), lineNumbers(), EditorView.lineWrapping, showPlaceholder(placeholder)],
      [
        typingOverSelection,
        history(),
        closeBrackets(),
        bracketMatching(),
        autocompletion({ icons: false }),
        languageSlot.of([]),
      ],
      EditorView.contentAttributes.of({ 'aria-label': label }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) changed(update.state.doc.toString());
      }),
    ];
    const editor = new EditorView({
      root,
      parent: root,
      state: EditorState.create({ doc: initialText(), extensions }),
    });
    view.current = editor;
    return () => editor.destroy();
  }, [label, placeholder]);

  useEffect(
    () => view.current?.dispatch({ effects: languageSlot.reconfigure(language) }),
    [language, label, placeholder],
  );

  useEffect(() => {
    const text = view.current?.state.doc;
    if (text && text.toString() !== value)
      view.current?.dispatch({ changes: { from: 0, to: text.length, insert: value } });
  }, [value]);

  useImperativeHandle(ref, () => ({
    statement() {
      const state = view.current?.state;
      if (!state) return '';
      const { from, to } = state.selection.main;
      return from < to ? state.sliceDoc(from, to) : state.doc.toString();
    },
    insert(text) {
      view.current?.dispatch(view.current.state.replaceSelection(text));
      view.current?.focus();
    },
  }));

  return <div className="editor" ref={host} />;
}
