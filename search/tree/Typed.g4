// Vespa's simple query language: what a user types into a search box. Any text is valid.
//
// What is a field's name, and where its value ends, depends on the schema. So the grammar reads an
// outline of the text (outline.h), with one character for each of its pieces:
//
//   w  a word          0  digits       f  a field's name and the colon
//   ~  any mark that joins words       { }  around the members of a struct
grammar Typed;

root : query EOF ;

query : (clause | CLOSE)* ;
clause : (PLUS | MINUS)* (FIELD MINUS*)? (group | term WEIGHT? | NOISE) ;
group : OPEN clause* (CLOSE | EOF) ;
term : NUMBER | BOUND | RANGE | QUOTED | WORDS ;

PLUS : '+' ;
MINUS : '-' ;
FIELD : 'f' [~.;+]* ;
OPEN : [({] ;
CLOSE : [)}] ;
NUMBER : DECIMAL ;
BOUND : [<>] ' '* '-'? DECIMAL ;
RANGE : 'L' LIMIT? ' '* ';' LIMIT? (' '* ';' LIMIT)? ' '* 'R' ;
WORDS : ('*' ' '*)? [w0] (JOINER* [w0f])* JOINER* ;
QUOTED : '"' (' '* '"')* ~'"'+ '"'* ;
// Vespa takes the mark that ends a sentence for a weight too.
WEIGHT : '!' ('0' | '!'*) ;
NOISE : . ;

fragment DECIMAL : '0' ('.' '0')? ;
fragment LIMIT : ' '* '-'? DECIMAL ;
fragment JOINER : [~.+*\-] ;
